package mcpserver

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// ServeStdio serves one client on a pair of streams, until it closes them or the server stops.
func (s *Server) ServeStdio(session Session, in io.Reader, w io.Writer) error {
	var handlers sync.WaitGroup
	defer handlers.Wait()
	connected, hangUp := context.WithCancel(s.sending)
	defer hangUp()
	out := &lines{w: w, revision: assumedRevision}
	if s.config.Changes {
		out.onInitialize = sync.OnceFunc(func() {
			go s.announce(connected, out, subscription{Tools: true, Resources: true}, nil, func() {})
		})
	}

	received, ended := make(chan []byte), make(chan error, 1)
	go func() { ended <- readLines(connected, in, received) }()
	for {
		select {
		case <-s.serving.Done():
			handlers.Wait()
			return nil
		case err := <-ended:
			return err
		case line := <-received:
			s.receive(connected, session, out, line, &handlers)
		}
	}
}

func readLines(ctx context.Context, in io.Reader, received chan<- []byte) error {
	scanner := bufio.NewScanner(in)
	scanner.Buffer(nil, maxMessageBytes)
	for scanner.Scan() {
		// PowerShell and .NET begin a pipe with a byte order mark.
		line := bytes.TrimSpace(bytes.TrimPrefix(scanner.Bytes(), []byte("\ufeff")))
		if len(line) == 0 {
			continue
		}
		select {
		case received <- bytes.Clone(line):
		case <-ctx.Done():
			return nil
		}
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("the client sent a message of more than %d bytes", maxMessageBytes)
	}
	return scanner.Err()
}

// receive tracks a line's requests before it returns, so that the next line can cancel them.
func (s *Server) receive(ctx context.Context, session Session, out *lines, line []byte, handlers *sync.WaitGroup) {
	d, err := newDelivery(session, out)
	if err == nil {
		defer d.release()
		err = d.hold(len(line))
	}
	if err != nil {
		for _, m := range parse(line, out.current()) {
			if m.isRequest() {
				refuse(out, m.ID, err, false)
			}
		}
		return
	}
	d.client = "stdio"
	for _, x := range s.exchanges(ctx, d, line, out.current()) {
		d.users.Add(1)
		handle := func() {
			defer d.release()
			s.handle(x)
		}
		// These decide how the lines after them are answered.
		if x.Method == "initialize" || !x.isRequest() {
			handle()
		} else {
			handlers.Go(handle)
		}
	}
}

// lines writes one message a line.
type lines struct {
	onInitialize func()

	mu       sync.Mutex
	revision string

	writing sync.Mutex
	w       io.Writer
}

func (l *lines) current() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.revision
}

func (l *lines) negotiated(revision string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.revision = revision; l.onInitialize != nil {
		l.onInitialize()
	}
}

func (l *lines) notify(message jsontext.Value) {
	if message != nil {
		l.reply(message, 0, nil)
	}
}

func (l *lines) reply(message jsontext.Value, _ int, _ error) bool {
	l.writing.Lock()
	defer l.writing.Unlock()
	_, err := l.w.Write(append(message, '\n'))
	return err == nil
}

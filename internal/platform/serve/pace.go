package serve

import (
	"net"
	"sync"
	"time"
)

const (
	// refusalPause is how long each BUSY puts off the reading of its connection.
	refusalPause = time.Millisecond
	longestPause = time.Second
)

// pacedListener accepts pacedConns.
type pacedListener struct{ net.Listener }

func (l pacedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &pacedConn{Conn: conn}, nil
}

// pacedConn is read more slowly while its requests are refused. A refusal takes a goroutine and some processor time
// too, so a flood must wait in its sender's buffers, whether or not that honours the time to retry.
type pacedConn struct {
	net.Conn
	mu       sync.Mutex
	nextRead time.Time
}

func (c *pacedConn) Read(p []byte) (int, error) {
	c.mu.Lock()
	pause := time.Until(c.nextRead)
	c.mu.Unlock()
	time.Sleep(pause)
	return c.Conn.Read(p)
}

func (c *pacedConn) refused() {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	c.nextRead = now.Add(min(max(c.nextRead.Sub(now), 0)+refusalPause, longestPause))
}

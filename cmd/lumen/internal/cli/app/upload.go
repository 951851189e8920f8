package app

import (
	"errors"
	"io"
	"time"

	"github.com/schollz/progressbar/v3"
)

const (
	chunkBytes = 256 << 10
	// A smaller upload is over before a bar could be read.
	progressFromBytes = 4 << 20
)

// Upload passes r to send in chunks, with a progress bar for a long upload on a
// terminal. It returns nil when the server ends the stream early: the stream's
// CloseAndRecv has the reason.
func (a *App) Upload(label string, r io.Reader, size int64, send func(chunk []byte) error) error {
	if size >= progressFromBytes && isTerminal(a.Err) {
		bar := progressbar.NewOptions64(size,
			progressbar.OptionSetWriter(a.Err),
			progressbar.OptionSetDescription(label),
			progressbar.OptionShowBytes(true),
			progressbar.OptionShowCount(),
			progressbar.OptionSetWidth(20),
			progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionClearOnFinish())
		defer bar.Finish() //nolint:errcheck // The bar is decoration.
		r = io.TeeReader(r, bar)
	}
	for {
		// gRPC may still read a message after Send returns, so no buffer is reused.
		chunk := make([]byte, chunkBytes)
		n, readErr := io.ReadFull(r, chunk)
		if n > 0 {
			if err := send(chunk[:n]); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
		}
		if errors.Is(readErr, io.EOF) || errors.Is(readErr, io.ErrUnexpectedEOF) {
			return nil
		}
		if readErr != nil {
			return readErr
		}
	}
}

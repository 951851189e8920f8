package app

import (
	"fmt"
	"io"
	"sync/atomic"
)

// output is standard output, and remembers a write that failed.
type output struct {
	io.Writer
	err atomic.Pointer[error]
}

func (o *output) Write(p []byte) (int, error) {
	n, err := o.Writer.Write(p)
	if err != nil {
		o.err.CompareAndSwap(nil, &err)
	}
	return n, err
}

// Lost returns why some output was not written, as to a full disk, or nil.
func (a *App) Lost() error {
	if err := a.stdout.err.Load(); err != nil {
		return fmt.Errorf("the command ran, but some of its output was lost: %w", *err)
	}
	return nil
}

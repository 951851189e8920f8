package api

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/lumen/lumen/internal/platform/fault"
	"github.com/lumen/lumen/pkg/gen/lumen/catalog/v1/catalogv1connect"
	corev1 "github.com/lumen/lumen/pkg/gen/lumen/core/v1"
)

const maxChunkBytes = 1 << 20

// spool is an upload on disk. Its file has no name, so not even a crash leaves
// it behind.
type spool struct {
	file        *os.File
	size, limit int64
	tooLarge    error
}

func newSpool(limit int64, tooLarge error) (*spool, error) {
	file, err := os.CreateTemp("", "lumen-upload-")
	if err != nil {
		return nil, noRoom(err)
	}
	if err := os.Remove(file.Name()); err != nil {
		file.Close()
		return nil, noRoom(err)
	}
	return &spool{file: file, limit: limit, tooLarge: tooLarge}, nil
}

func (s *spool) add(chunk []byte) error {
	if len(chunk) > maxChunkBytes {
		return fault.New(corev1.Reason_REASON_LIMIT_EXCEEDED, "a chunk has %d bytes; send at most %d in each message", len(chunk), maxChunkBytes)
	}
	if s.size += int64(len(chunk)); s.size > s.limit {
		return s.tooLarge
	}
	if _, err := s.file.Write(chunk); err != nil {
		return noRoom(err)
	}
	return nil
}

func (s *spool) bytes() ([]byte, error) {
	content := make([]byte, s.size)
	_, err := s.file.ReadAt(content, 0)
	return content, err
}

func (s *spool) close() { s.file.Close() }

func noRoom(err error) error {
	return fault.New(corev1.Reason_REASON_UNAVAILABLE, "the catalog cannot hold the upload; give it a writable $TMPDIR with room for the archive").Because(err)
}

// EndIdleUploads frees the place of an import whose sender has gone quiet.
func EndIdleUploads(next http.Handler, timeout time.Duration) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case catalogv1connect.CatalogServiceImportAgentPluginProcedure, catalogv1connect.CatalogServiceImportOpenAPIProcedure:
			r.Body = watchedBody{r.Body, r.Context(), http.NewResponseController(w), timeout}
		}
		next.ServeHTTP(w, r)
	})
}

type watchedBody struct {
	io.ReadCloser
	ctx     context.Context
	control *http.ResponseController
	timeout time.Duration
}

// Read runs under a deadline and leaves none: parsing may take longer.
func (b watchedBody) Read(p []byte) (int, error) {
	if err := cmp.Or(b.control.SetReadDeadline(time.Now().Add(b.timeout)), b.ctx.Err()); err != nil {
		return 0, err
	}
	n, err := b.ReadCloser.Read(p)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return n, fault.New(corev1.Reason_REASON_CANCELLED, "the upload sent nothing for %s, so nothing was imported; run the import again", b.timeout)
	}
	return n, cmp.Or(err, b.control.SetReadDeadline(time.Time{}))
}

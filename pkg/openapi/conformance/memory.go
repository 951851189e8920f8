package conformance

import (
	"net/http"
	"net/http/httptest"
)

// InMemory returns a transport that hands each request to a handler, in the
// caller's goroutine, and opens no socket.
func InMemory(server http.Handler) http.RoundTripper { return memory{server} }

type memory struct{ server http.Handler }

func (m memory) RoundTrip(req *http.Request) (*http.Response, error) {
	received := req.Clone(req.Context())
	if received.Body == nil {
		received.Body = http.NoBody
	}
	defer received.Body.Close()
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	received.RequestURI = req.URL.RequestURI()
	recorder := httptest.NewRecorder()
	m.server.ServeHTTP(recorder, received)
	resp := recorder.Result()
	resp.Request = req
	return resp, nil
}

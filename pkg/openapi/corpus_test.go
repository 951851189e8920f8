package openapi_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lumen/lumen/internal/call/schema"
	"github.com/lumen/lumen/pkg/digest"
	"github.com/lumen/lumen/pkg/openapi"
)

const corpus = "../../../shared/corpus/openapi"

func corpusFile(t testing.TB, name string) []byte {
	t.Helper()
	if _, err := os.Stat(corpus); err != nil {
		t.Skipf("no corpus at %s", corpus)
	}
	text, err := os.ReadFile(filepath.Join(corpus, name))
	if err == nil && strings.HasSuffix(name, ".gz") {
		var r io.Reader
		if r, err = gzip.NewReader(bytes.NewReader(text)); err == nil {
			text, err = io.ReadAll(r)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return text
}

type expectation struct {
	SameAs  string
	Bounded struct {
		Accepted bool
		Reasons  []string
	}
	Extended struct {
		Usable  int
		Skipped []openapi.Skipped
	}
}

func expectations(t testing.TB) map[string]expectation {
	var all map[string]expectation
	if err := json.Unmarshal(corpusFile(t, "expected.json"), &all); err != nil {
		t.Fatal(err)
	}
	return all
}

func TestCorpusDocumentsAreAcceptedOrRejectedAsExpected(t *testing.T) {
	for name, want := range expectations(t) {
		t.Run(name, func(t *testing.T) {
			text := corpusFile(t, name)
			_, err := openapi.Ingest(text, openapi.Options{})
			if (err == nil) != want.Bounded.Accepted {
				t.Errorf("bounded: got %v, want accepted = %t", err, want.Bounded.Accepted)
			}
			for _, reason := range want.Bounded.Reasons {
				if err != nil && (!strings.Contains(err.Error(), reason) || !strings.Contains(err.Error(), "--profile extended")) {
					t.Errorf("bounded: %q does not name %q and the other profile", err, reason)
				}
			}

			m := ingest(t, string(text), extended)
			if got := len(m.Operations()); got != want.Extended.Usable || len(m.Skipped()) != len(want.Extended.Skipped) {
				t.Errorf("extended: %d usable, want %d; skipped %v", got, want.Extended.Usable, m.Skipped())
			}
			for _, s := range want.Extended.Skipped {
				if !slices.ContainsFunc(m.Skipped(), func(got openapi.Skipped) bool {
					return got.Method == s.Method && got.Path == s.Path && strings.HasPrefix(got.Reason, s.Reason)
				}) {
					t.Errorf("extended: %v was not skipped", s)
				}
			}
			if want.SameAs != "" && ingest(t, string(corpusFile(t, want.SameAs)), extended).Digest() != m.Digest() {
				t.Errorf("the digest differs from that of %s", want.SameAs)
			}
			if err := compileAll(m); err != nil {
				t.Error(err)
			}
		})
	}
}

func compileAll(m *openapi.Manifest) error {
	for _, op := range m.Operations() {
		d, err := m.Definition(op.ID)
		if err == nil {
			_, err = schema.Compile(d.InputSchema)
		}
		if err != nil {
			return errors.Join(errors.New(op.ID), err)
		}
	}
	return nil
}

func TestCorpusDigestsDoNotDependOnForm(t *testing.T) {
	for _, name := range slices.Sorted(maps.Keys(expectations(t))) {
		if text := corpusFile(t, name); len(text) < 300<<10 {
			t.Run(name, func(t *testing.T) { checkEveryForm(t, text) })
		}
	}
}

func TestCorpusRequestsAreWrittenAsSpecified(t *testing.T) {
	var cases []struct {
		Name, Operation     string
		Document, Arguments json.RawMessage
		Expect              struct {
			Error, Method, URL string
			Headers            map[string]string
			Body               json.RawMessage
		}
	}
	if err := json.Unmarshal(corpusFile(t, "requests.json"), &cases); err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			got, err := ingest(t, string(c.Document), extended).Request(c.Operation, c.Arguments)
			if c.Expect.Error != "" || err != nil {
				if err == nil || c.Expect.Error == "" || !strings.HasPrefix(err.Error(), c.Expect.Error) {
					t.Fatalf("got %v, want the error %q", err, c.Expect.Error)
				}
				return
			}
			want := &openapi.Request{Method: c.Expect.Method, URL: c.Expect.URL, Header: c.Expect.Headers}
			if c.Expect.Body != nil {
				want.Body, _ = digest.Canonical(c.Expect.Body)
				if form := ""; want.Header["Content-Type"] != "application/json" && json.Unmarshal(want.Body, &form) == nil {
					want.Body = []byte(form)
				}
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
			if _, err := url.Parse(got.URL); err != nil {
				t.Error(err)
			}
		})
	}
}

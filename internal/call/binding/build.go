package binding

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/lumen/lumen/internal/call/schema"
)

// Limits on a request. A style can repeat a name for each item, so a request
// can be far larger than its arguments.
const (
	maxPartBytes = 64 << 10 // the path, the query, or one header
	maxFormBytes = 8 << 20
	maxNameBytes = 2 << 10
)

// Build writes the request for arguments that came from schema.Parse and meet
// the operation's schema. The server is an absolute URL with no slash at its
// end. The error is a *schema.Error, for a value that no request can carry.
func (b *Binding) Build(server string, arguments any) (*Request, error) {
	buckets, _ := arguments.(map[string]any)
	path, err := b.path(buckets)
	if err != nil {
		return nil, err
	}
	query, err := b.query(buckets)
	if err != nil {
		return nil, err
	}
	r := &Request{Method: b.Method, URL: server + path + query}
	if r.Header, err = b.header(buckets); err != nil {
		return nil, err
	}
	if value, ok := buckets[Body]; ok && b.ContentType != "" {
		body, err := b.body(value)
		if err != nil {
			return nil, err
		}
		r.Header["Content-Type"], r.Body = b.ContentType, []byte(body)
	}
	return r, nil
}

func (p Parameter) in(buckets map[string]any) any {
	bucket, _ := buckets[p.Bucket].(map[string]any)
	return bucket[p.Name]
}

func (p Parameter) fault(err error) error {
	return &schema.Error{Place: []string{p.Bucket, p.Name}, Problem: err.Error()}
}

func tooLong(limit int) error { return fmt.Errorf("would take more than %d bytes to write", limit) }

func (b *Binding) path(buckets map[string]any) (string, error) {
	var path strings.Builder
	for segment := range strings.SplitSeq(strings.TrimPrefix(b.Path, "/"), "/") {
		path.WriteByte('/')
		start := path.Len()
		var last *Parameter
		for {
			literal, rest, found := strings.Cut(segment, "{")
			if path.WriteString(literal); !found {
				break
			}
			var name string
			name, segment, _ = strings.Cut(rest, "}")
			i := slices.IndexFunc(b.Parameters, func(p Parameter) bool { return p.Bucket == Path && p.Name == name })
			if i < 0 {
				return "", &schema.Error{Place: []string{Path, name}, Problem: "is not a parameter of this operation"}
			}
			last = &b.Parameters[i]
			text, err := last.pathText(last.in(buckets))
			if path.WriteString(text); err == nil && path.Len() > maxPartBytes {
				err = tooLong(maxPartBytes)
			}
			if err != nil {
				return "", last.fault(err)
			}
		}
		if last != nil && !Stays(path.String()[start:]) {
			return "", last.fault(errors.New(`must not be empty or ".", or have ".." as a part: the request would go to another path`))
		}
	}
	return path.String(), nil
}

func (p Parameter) pathText(value any) (string, error) {
	f, err := p.flatten(value)
	switch {
	case err != nil:
		return "", err
	case value == nil || len(f.members) == 0:
		return "", errors.New("must have a value, since it is part of the path")
	case p.Explode && len(f.members)*len(p.Name) > maxPartBytes:
		return "", tooLong(maxPartBytes)
	}
	return p.expand(f, escapeAll)
}

// Stays reports whether an encoded path segment names something below the
// segment before it. Some servers decode %2F or %5C, or drop what follows a
// semicolon, before they resolve dots, so it is judged as they would see it.
func Stays(segment string) bool {
	decoded, err := url.PathUnescape(segment)
	if err != nil || decoded == "" || decoded == "." {
		return false
	}
	for part := range strings.FieldsFuncSeq(decoded, func(r rune) bool { return r == '/' || r == '\\' }) {
		if name, _, _ := strings.Cut(part, ";"); name == ".." {
			return false
		}
	}
	return true
}

// pairWriter collects the pairs of a query or a form.
type pairWriter struct {
	text  strings.Builder
	limit int
	// owners maps a name to the parameter that alone may write it, so that the
	// keys of an exploded object cannot stand in for one with a stricter schema.
	owners map[string]string
}

func (w *pairWriter) write(owner, name, escaped string) error {
	if other, ok := w.owners[name]; ok && other != owner {
		return fmt.Errorf("would set %.64q, which is not its to set", name)
	}
	if w.text.Len() > 0 {
		w.text.WriteByte('&')
	}
	if w.text.WriteString(escapeAll(name) + "=" + escaped); w.text.Len() > w.limit {
		return tooLong(w.limit)
	}
	return nil
}

func (b *Binding) query(buckets map[string]any) (string, error) {
	w := pairWriter{limit: maxPartBytes, owners: map[string]string{}}
	for _, p := range b.Parameters {
		if p.Bucket == Query {
			w.owners[p.Name] = p.Name
		}
	}
	fixed := map[string]string{}
	for _, pair := range b.FixedQuery {
		name, value, _ := strings.Cut(pair, "=")
		name, _ = url.QueryUnescape(name)
		w.owners[name], fixed[name] = "", value
	}
	w.text.WriteString(strings.Join(b.FixedQuery, "&"))
	for _, p := range b.Parameters {
		value := p.in(buckets)
		if p.Bucket != Query || value == nil {
			continue
		}
		if err := p.pairs(value, func(name, escaped string) error {
			if same, ok := fixed[name]; ok && same == escaped {
				return nil
			}
			return w.write(p.Name, name, escaped)
		}); err != nil {
			return "", p.fault(err)
		}
	}
	if w.text.Len() == 0 {
		return "", nil
	}
	return "?" + w.text.String(), nil
}

func (b *Binding) header(buckets map[string]any) (map[string]string, error) {
	header := map[string]string{}
	for _, p := range b.Parameters {
		value := p.in(buckets)
		if p.Bucket != Headers || value == nil {
			continue
		}
		f, err := p.flatten(value)
		if err == nil && len(f.members) > 0 {
			header[p.Name], err = p.expand(f, func(s string) string { return s })
		}
		switch {
		case err != nil:
		case !Settable(p.Name):
			err = errors.New("is a header that a caller can never set")
		case !httpguts.ValidHeaderFieldValue(header[p.Name]):
			err = errors.New("must not hold a line break or another control character")
		case len(header[p.Name]) > maxPartBytes:
			err = tooLong(maxPartBytes)
		}
		if err != nil {
			return nil, p.fault(err)
		}
	}
	return header, nil
}

func (b *Binding) body(value any) (string, error) {
	if !strings.HasPrefix(b.ContentType, FormMediaType) {
		return jsonText(value)
	}
	members, ok := value.(map[string]any)
	if !ok {
		return "", &schema.Error{Place: []string{Body}, Problem: "must be an object, since it is sent as a form"}
	}
	w := pairWriter{limit: maxFormBytes, owners: map[string]string{}}
	fields := map[string]Parameter{}
	for _, field := range b.Fields {
		fields[field.Name], w.owners[field.Name] = field, field.Name
	}
	for name := range members {
		w.owners[name] = name
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		add := func(key, escaped string) error { return w.write(name, key, escaped) }
		var err error
		if field, styled := fields[name]; styled && members[name] != nil {
			err = field.pairs(members[name], add)
		} else {
			err = plainField(name, members[name], add)
		}
		if err != nil {
			return "", Parameter{Bucket: Body, Name: name}.fault(err)
		}
	}
	return strings.ReplaceAll(w.text.String(), "%20", "+"), nil
}

// plainField writes a form's member that has no style: a pair for each item of
// an array, and an object as JSON.
func plainField(name string, value any, add func(name, escaped string) error) error {
	items, ok := value.([]any)
	if !ok {
		items = []any{value}
	}
	for _, item := range items {
		if item == nil {
			continue
		}
		p := Parameter{Name: name, Style: Form}
		if _, ok := scalar(item); !ok {
			p.Style = JSON
		}
		if err := p.pairs(item, add); err != nil {
			return err
		}
	}
	return nil
}

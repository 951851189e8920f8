package ingest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lumen/lumen/internal/call/binding"
)

// parameter is a Parameter Object, with its reference followed.
type parameter struct {
	*node
	name, in string
	required bool
	// shared is true when other operations may use it too.
	shared bool
}

func (p parameter) is(in, name string) bool {
	return p.in == in && (p.name == name || in == "header" && strings.EqualFold(p.name, name))
}

func declares(parameters []parameter, in, name string) bool {
	return slices.ContainsFunc(parameters, func(p parameter) bool { return p.is(in, name) })
}

// parameters returns the path item's parameters and the operation's, which
// replace those of the same name and location.
func (r *reader) parameters(d *draft, item *node, shared []*node) ([]parameter, error) {
	for _, list := range []*node{item.get("parameters"), d.at.get("parameters")} {
		if values, ok := list.value.([]any); list.value != nil && !ok {
			return nil, unsupported(list, malformed, "parameters must be a list")
		} else if len(values) > maxParameters {
			return nil, unsupported(list, pastLimit, "an operation may have %d parameters", maxParameters)
		}
	}
	var all []parameter
	for i, n := range slices.Concat(shared, d.at.get("parameters").items()) {
		if n.has("$ref") {
			r.beyondBounded(n, "parameter $ref", "parameters must be written in place")
		}
		target, err := r.follow(n)
		if err != nil {
			return nil, err
		}
		p := parameter{target, target.get("name").text(), target.get("in").text(), target.get("required").isTrue(), target != n || i < len(shared)}
		if p.name == "" && p.in != "body" || p.in == "" || len(p.name) > maxNameBytes {
			return nil, unsupported(target, malformed, `a parameter needs "in" and a name of at most %d bytes`, maxNameBytes)
		}
		r.work += stepWork + len(all)
		if earlier := slices.IndexFunc(all, func(q parameter) bool { return q.is(p.in, p.name) }); earlier >= 0 {
			all[earlier] = p
		} else {
			all = append(all, p)
		}
	}
	if len(all) > maxParameters {
		return nil, unsupported(d.at, pastLimit, "an operation may have %d parameters", maxParameters)
	}
	return all, nil
}

func (r *reader) addParameter(d *draft, p parameter) error {
	leaveOut := func(why string) error {
		d.notes = append(d.notes, noteAt(p.node, parameterLeftOut, "%q is left out: %s", p.name, why))
		return nil
	}
	bucket := p.in
	switch {
	case r.swagger && (p.in == "body" || p.in == "formData"):
		return nil
	case p.in == "path" && !slices.Contains(d.route.variables, p.name):
		return leaveOut("the path has no such variable")
	case p.in == "path":
		p.required = true
	case p.in == "query":
		p.required = p.required && !d.route.fixes(p.name)
	case p.in == "header" && !r.swagger && strings.EqualFold(p.name, "Accept"):
		return leaveOut("OpenAPI 3 says to ignore it")
	case p.in == "header" && !binding.Settable(p.name):
		d.NeedsCredential = d.NeedsCredential || p.required && binding.CarriesCredential(p.name)
		return leaveOut("a caller can never set this header")
	case p.in == "header":
		bucket = binding.Headers
	case p.in == "cookie" && p.required:
		return unsupported(p.node, "cookie parameter", "%q is required, and no cookie is ever sent", p.name)
	case p.in == "cookie":
		r.beyondBounded(p.node, "cookie parameter", "no cookie is ever sent")
		return leaveOut("no cookie is ever sent")
	default:
		return unsupported(p.node, "unsupported parameter location", "%.40q", p.in)
	}
	written, described, err := r.serialisation(p, bucket)
	if err != nil {
		return err
	}
	text, err := r.embed(d, p.node, described, p.shared)
	if err != nil {
		return err
	}
	r.bytes += len(p.name) + 64
	d.Binding.Parameters = append(d.Binding.Parameters, written)
	d.buckets[bucket].add(p.name, text, p.required)
	return nil
}

// serialisation returns how a parameter is written, and the schema of its value.
func (r *reader) serialisation(p parameter, bucket string) (binding.Parameter, *node, error) {
	written := binding.Parameter{Bucket: bucket, Name: p.name}
	described := p.get("schema")
	if described.value == nil {
		described = p.node // 2.0 writes the keywords on the parameter itself
	}
	var err error
	switch content := p.get("content"); {
	case r.swagger:
		written.Style, written.Explode, err = collectionFormat(p.node, bucket)
	case len(content.object()) > 0:
		r.work += stepWork * len(content.object())
		media := content.get(content.keys()[0])
		described, written.Style = media.get("schema"), defaultStyle(bucket)
		if name := mediaName(media.key); isJSON(name) {
			written.Style = binding.JSON
		} else if !strings.HasPrefix(name, "text/") && name != "*/*" {
			err = unsupported(media, "unsupported parameter media type", "only JSON and text are written")
		}
	default:
		written, err = styled(p.node, written)
	}
	return written, described, err
}

func defaultStyle(bucket string) binding.Style {
	if bucket == binding.Path || bucket == binding.Headers {
		return binding.Simple
	}
	return binding.Form
}

// styled reads style, explode and allowReserved from a parameter or an encoding.
func styled(n *node, p binding.Parameter) (binding.Parameter, error) {
	usual := defaultStyle(p.Bucket)
	p.Style = cmp.Or(binding.Style(n.get("style").text()), usual)
	p.Explode = n.get("explode").isTrue() || !n.has("explode") && p.Style == binding.Form && usual == binding.Form
	p.AllowReserved = n.get("allowReserved").isTrue() && usual == binding.Form
	var fits bool
	switch p.Style {
	case binding.Simple, binding.Form: // documents mix these up, and each place has only one of them
		p.Style, fits = usual, true
	case binding.Label, binding.Matrix:
		fits = p.Bucket == binding.Path
	case binding.SpaceDelimited, binding.PipeDelimited, binding.DeepObject:
		fits = usual == binding.Form
	}
	if !fits {
		return p, unsupported(n, "unsupported style", "%.40q cannot be used here", p.Style)
	}
	return p, nil
}

func collectionFormat(n *node, bucket string) (style binding.Style, explode bool, err error) {
	format := n.get("collectionFormat").text()
	switch usual := defaultStyle(bucket); {
	case format == "" || format == "csv" || n.get("type").text() != "array":
		return usual, false, nil
	case format == "ssv":
		return binding.SpaceDelimited, false, nil
	case format == "tsv":
		return binding.TabDelimited, false, nil
	case format == "pipes":
		return binding.PipeDelimited, false, nil
	case format == "multi" && usual == binding.Form:
		return usual, true, nil
	}
	return "", false, unsupported(n, "unsupported style", "the collectionFormat %.40q cannot be used here", format)
}

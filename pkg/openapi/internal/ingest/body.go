package ingest

import (
	"mime"
	"slices"
	"strings"

	"github.com/lumen/lumen/internal/call/binding"
)

const (
	jsonMediaType = "application/json"
	nonJSONBody   = "non-JSON body"
)

func mediaName(mediaType string) string {
	name, _, _ := strings.Cut(mediaType, ";")
	return strings.ToLower(strings.TrimSpace(name))
}

func isJSON(name string) bool { return name == jsonMediaType || strings.HasSuffix(name, "+json") }

// choose picks, of the media types on offer, the one to send, and returns it
// with the Content-Type to write.
func (r *reader) choose(at *node, offered []string) (chosen, contentType string, err error) {
	best := 0
	for _, offer := range offered {
		r.work += stepWork + len(offer)
		name, parameters, _ := mime.ParseMediaType(offer)
		if charset, ok := parameters["charset"]; ok && !strings.EqualFold(charset, "utf-8") {
			delete(parameters, "charset") // what is sent is UTF-8, whatever was declared
		}
		rank, written := 0, mime.FormatMediaType(name, parameters)
		switch {
		case len(offer) > maxNameBytes || written == "":
		case name == jsonMediaType && len(parameters) == 0:
			rank = 5
		case name == jsonMediaType:
			rank = 4
		case name == "*/*" || name == "application/*" || name == "application/*+json":
			rank, written = 1, jsonMediaType
		case isJSON(name):
			rank = 3
		case name == binding.FormMediaType:
			rank = 2
		}
		if rank > best {
			best, chosen, contentType = rank, offer, written
		}
	}
	if best == 0 {
		return "", "", unsupported(at, badBody, "it is offered only as %.120q", strings.Join(offered[:min(len(offered), 4)], ", "))
	}
	if mediaName(chosen) != jsonMediaType {
		r.beyondBounded(at, nonJSONBody, "it is offered as %q and not as %s", chosen, jsonMediaType)
	}
	return chosen, contentType, nil
}

func (r *reader) addBody(d *draft) error {
	body, err := r.follow(d.at.get("requestBody"))
	if err != nil {
		return err
	}
	content := body.get("content")
	if body.value != nil && body.object() == nil || content.value != nil && content.object() == nil {
		return unsupported(body, malformed, "a request body and its content must be objects")
	}
	if len(content.object()) == 0 {
		return nil
	}
	chosen, contentType, err := r.choose(content, content.keys())
	if err != nil {
		return err
	}
	media, err := r.follow(content.get(chosen))
	if err != nil {
		return err
	}
	d.Binding.ContentType = contentType
	if mediaName(contentType) == binding.FormMediaType {
		if err := r.addEncodings(d, media.get("encoding")); err != nil {
			return err
		}
	}
	text, err := r.embed(d, body, media.get("schema"), body.parent != d.at)
	d.input.add(binding.Body, text, body.get("required").isTrue())
	return err
}

// addEncodings reads the fields of a form that are not written the plain way.
func (r *reader) addEncodings(d *draft, encodings *node) (err error) {
	if len(encodings.object()) > maxParameters {
		return unsupported(encodings, pastLimit, "a form may have %d encodings", maxParameters)
	}
	for _, name := range encodings.keys() {
		encoding := encodings.get(name)
		field := binding.Parameter{Bucket: binding.Body, Name: name, Style: binding.JSON}
		if encoding.has("style") || encoding.has("explode") || encoding.has("allowReserved") {
			if field, err = styled(encoding, field); err != nil {
				return err
			}
		} else if !isJSON(mediaName(encoding.get("contentType").text())) {
			continue
		}
		r.bytes += len(name) + 64
		d.Binding.Fields = append(d.Binding.Fields, field)
	}
	return nil
}

// addSwaggerBody reads 2.0's body or formData parameters.
func (r *reader) addSwaggerBody(d *draft, parameters []parameter) error {
	consumes := r.root.get("consumes")
	if d.at.has("consumes") {
		consumes = d.at.get("consumes")
	}
	var offered []string
	for _, item := range consumes.items() {
		offered = append(offered, item.text())
	}
	r.work += stepWork * len(offered)
	var bodies, fields []parameter
	for _, p := range parameters {
		switch {
		case p.in == "body" && len(bodies) == 0:
			bodies = append(bodies, p)
		case p.in == "body":
			return unsupported(p.node, malformed, "an operation may have one body parameter")
		case p.in == "formData":
			fields = append(fields, p)
		}
	}
	switch {
	case len(fields) > 0 && len(bodies) > 0:
		return unsupported(d.at, malformed, "an operation cannot have both body and formData parameters")
	case len(fields) > 0:
		return r.addFormData(d, fields, offered)
	case len(bodies) == 0:
		return nil
	case len(offered) == 0:
		offered = []string{jsonMediaType}
	}
	body := bodies[0]
	var err error
	if _, d.Binding.ContentType, err = r.choose(d.at, offered); err != nil {
		return err
	}
	text, err := r.embed(d, body.node, body.get("schema"), body.shared)
	d.input.add(binding.Body, text, body.required)
	return err
}

func (r *reader) addFormData(d *draft, fields []parameter, offered []string) error {
	offers := func(name string) bool {
		return slices.ContainsFunc(offered, func(offer string) bool { return mediaName(offer) == name })
	}
	if offers("multipart/form-data") && !offers(binding.FormMediaType) {
		return unsupported(d.at, badBody, `it is offered only as "multipart/form-data"`)
	}
	r.beyondBounded(d.at, nonJSONBody, "formData parameters are sent as a form")
	d.Binding.ContentType = binding.FormMediaType
	d.buckets[binding.Body] = &objectSchema{}
	for _, p := range fields {
		if p.get("type").text() == "file" {
			return unsupported(p.node, badBody, "%q is a file, which takes multipart/form-data", p.name)
		}
		field, described, err := r.serialisation(p, binding.Body)
		if err != nil {
			return err
		}
		text, err := r.embed(d, p.node, described, p.shared)
		if err != nil {
			return err
		}
		r.bytes += len(p.name) + 64
		d.Binding.Fields = append(d.Binding.Fields, field)
		d.buckets[binding.Body].add(p.name, text, p.required)
	}
	return nil
}

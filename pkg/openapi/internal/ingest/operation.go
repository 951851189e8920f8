package ingest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lumen/lumen/internal/call/binding"
	"github.com/lumen/lumen/internal/call/schema"
	"github.com/lumen/lumen/pkg/openapi/internal/manifest"
)

// draft is an operation while it is read.
type draft struct {
	manifest.Operation
	at      *node
	route   route
	buckets map[string]*objectSchema
	input   objectSchema
	parts   []*definition // written into input
	notes   []note
}

// objectSchema is an object that holds nothing but what is declared. Its
// fields are in canonical order.
type objectSchema struct {
	AdditionalProperties bool                      `json:"additionalProperties"`
	Properties           map[string]jsontext.Value `json:"properties,omitempty"`
	Required             []string                  `json:"required,omitempty"`
	Type                 string                    `json:"type"`
}

func (o *objectSchema) add(name string, text jsontext.Value, required bool) {
	if o.Properties == nil {
		o.Properties = map[string]jsontext.Value{}
	}
	if o.Properties[name] = text; required {
		o.Required = append(o.Required, name)
	}
}

func (r *reader) readOperation(entry, item, at *node, shared []*node) error {
	method := strings.ToUpper(at.key)
	if at.has("$ref") { // no version allows it, but documents that were split into files do it
		r.beyondBounded(at, "operation $ref", "only schemas and bodies may be references")
	}
	at, err := r.follow(at)
	if err != nil {
		return err
	}
	if at.object() == nil {
		return unsupported(at, malformed, "an operation must be an object")
	}
	d := &draft{at: at, buckets: map[string]*objectSchema{binding.Path: {}, binding.Query: {}, binding.Headers: {}}}
	d.Operation = manifest.Operation{
		ID: at.get("operationId").text(), Key: entry.key, NeedsCredential: r.needsCredential(at),
		Summary:     cmp.Or(at.get("summary").text(), item.get("summary").text()),
		Description: cmp.Or(at.get("description").text(), item.get("description").text()),
	}
	parameters, err := r.parameters(d, item, shared)
	if err != nil {
		return err
	}
	if d.route, err = readRoute(entry, func(name string) bool { return declares(parameters, "query", name) }); err != nil {
		return err
	}
	for _, name := range d.route.variables {
		if !declares(parameters, "path", name) {
			return unsupported(at, "undeclared path variable", "%.80q has no parameter", name)
		}
	}
	d.Binding = binding.Binding{Method: method, Path: d.route.path, FixedQuery: d.route.fixed}
	for _, p := range parameters {
		if err := r.addParameter(d, p); err != nil {
			return err
		}
	}
	if r.swagger {
		err = r.addSwaggerBody(d, parameters)
	} else {
		err = r.addBody(d)
	}
	if err != nil {
		return err
	}
	return r.accept(d, item)
}

// needsCredential is false when one of the alternatives is to send none.
func (r *reader) needsCredential(operation *node) bool {
	security := r.root.get("security")
	if operation.has("security") {
		security = operation.get("security")
	}
	if !security.isList() {
		return security.value != nil
	}
	alternatives := security.items()
	r.work += stepWork * len(alternatives)
	return len(alternatives) > 0 && !slices.ContainsFunc(alternatives, func(n *node) bool { return n.object() != nil && len(n.object()) == 0 })
}

// accept adds a draft to the manifest, if every schema that it reaches is usable.
func (r *reader) accept(d *draft, item *node) error {
	if err := r.writeInput(d); err != nil {
		return err
	}
	r.convertPending()
	if err := r.withinLimits(); err != nil {
		return err
	}
	reached := manifest.Reach(d.Input, r.definitionSchema)
	size := len(d.Input.Text)
	for _, name := range reached {
		def := r.definitions[name]
		size += len(name) + len(def.Text) + len(`"":,"$defs":{}`)
		d.parts = append(d.parts, def)
	}
	r.work += size
	for _, part := range d.parts {
		if part.problem != nil {
			return part.problem
		}
	}
	if size > schema.MaxBytes {
		return unsupported(d.at, pastLimit, "its schemas take more than %d MiB", schema.MaxBytes>>20)
	}
	// Conversion writes only valid keywords, so a small schema compiles. A large
	// one may pass a limit on its parts.
	if size > 128<<10 {
		if err := schema.CheckLimits(manifest.SelfContained(d.Input, r.definitionSchema)); err != nil {
			return unsupported(d.at, pastLimit, "%v", err)
		}
	}
	if r.bounded {
		r.depth(d.Input, d.at, 0)
	}

	d.Server = r.requireServer(d.at, item, r.root)
	r.report(d.notes...)
	r.report(hiddenIn(d.at, append([]string{d.Summary, d.Description}, d.parameterNames()...)...)...)
	for _, part := range d.parts {
		r.report(part.notes...)
		part.notes = nil
	}
	for _, name := range reached {
		r.out.Definitions[name] = r.definitionSchema(name)
	}
	r.bytes += len(d.ID) + 2*len(d.Key) + len(d.Summary) + len(d.Description) + len(d.Server) + len(d.Input.Text)
	r.out.Operations, r.origins = append(r.out.Operations, d.Operation), append(r.origins, d.at)
	return nil
}

func (d *draft) parameterNames() (names []string) {
	for _, p := range slices.Concat(d.Binding.Parameters, d.Binding.Fields) {
		names = append(names, p.Name)
	}
	return names
}

func (r *reader) writeInput(d *draft) (err error) {
	for _, name := range []string{binding.Path, binding.Query, binding.Headers, binding.Body} {
		bucket := d.buckets[name]
		if bucket == nil {
			continue
		}
		bucket.Type = "object"
		text, err := canonical(bucket)
		if err != nil {
			return unsupported(d.at, malformed, "%.120q", err.Error())
		}
		d.input.add(name, text, len(bucket.Required) > 0)
	}
	d.input.Type = "object"
	slices.Sort(d.input.Required)
	if d.Input.Text, err = canonical(d.input); err != nil {
		return unsupported(d.at, malformed, "%.120q", err.Error())
	}
	slices.Sort(d.Input.Uses)
	d.Input.Uses = slices.Compact(d.Input.Uses)
	return nil
}

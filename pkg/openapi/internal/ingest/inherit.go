package ingest

import "slices"

// reference rewrites a schema's reference as one to a definition.
func (c converter) reference(out map[string]any, ref *node) {
	target, err := c.referent(ref)
	if err == nil {
		_, err = c.follow(target)
	}
	if err != nil {
		c.fail(err)
		return
	}
	name := c.define(target, c.parent(ref, target))
	c.def.Uses = append(c.def.Uses, name)
	out["$ref"] = reference(name)["$ref"]
}

func (c converter) referent(ref *node) (*node, error) {
	if ref.key != "$recursiveRef" {
		return c.target(ref)
	}
	for n := ref.parent; n != c.root; n = n.parent {
		if n.get("$recursiveAnchor").isTrue() {
			return c.intern(n), nil
		}
	}
	return nil, unsupported(ref, "broken reference", "no enclosing schema has $recursiveAnchor")
}

// parent reports whether ref is a subtype's "allOf: [Pet]", where Pet lists that
// subtype in its oneOf or anyOf. Read as written, the two refer to each other
// without end; the subtype means the rest of Pet.
func (c converter) parent(ref, target *node) bool {
	list := ref.parent.parent
	if list == nil || list.key != "allOf" || list.parent != c.def.at {
		return false
	}
	return slices.ContainsFunc(slices.Concat(target.get("oneOf").items(), target.get("anyOf").items()), func(alternative *node) bool {
		if c.work += stepWork; !alternative.has("$ref") || c.work > maxWork {
			return false
		}
		subtype, err := c.target(alternative.get("$ref"))
		return err == nil && subtype == c.def.at
	})
}

// required leaves out what is readOnly, which only a response must have.
func (c converter) required(out map[string]any, n *node, enclosing []*node) {
	if _, isFlag := n.value.(bool); isFlag {
		// On a parameter the flag is no part of the schema; on a property it is a mistake.
		if n.isTrue() && !n.parent.has("in") {
			c.note(n, constraintDropped, "required must be a list on the enclosing object, so it is not checked")
		}
		return
	}
	if !n.isList() {
		c.invalid(n)
		return
	}
	var parts []*node
	for _, schema := range enclosing {
		parts = c.parts(parts, schema, 0)
	}
	kept := slices.DeleteFunc(names(n), func(name string) bool {
		return slices.ContainsFunc(parts, func(part *node) bool {
			c.work += stepWork / 4
			return c.work < maxWork && part.get("properties").has(name) && c.readOnly(part.get("properties").get(name))
		})
	})
	if len(kept) > 0 {
		out["required"] = kept
	}
}

func (c converter) readOnly(property *node) bool {
	return slices.ContainsFunc(c.parts(nil, property, 0), func(part *node) bool { return part.get("readOnly").isTrue() })
}

// maxParts bounds the schemas that are searched for a readOnly property.
const maxParts = 256

// parts appends n and the schemas that it takes in through $ref and allOf.
func (c converter) parts(found []*node, n *node, depth int) []*node {
	if len(found) == maxParts || depth > maxChain || c.work > maxWork || slices.Contains(found, n) {
		return found
	}
	found = append(found, n)
	inside := n.get("allOf").items()
	c.work += stepWork * (1 + len(inside))
	if n.has("$ref") {
		if target, err := c.target(n.get("$ref")); err == nil {
			inside = append(inside, target)
		}
	}
	for _, part := range inside {
		found = c.parts(found, part, depth+1)
	}
	return found
}

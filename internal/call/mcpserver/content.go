package mcpserver

import (
	"bytes"
	"encoding/base64"
	"errors"
	"io"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A strict client drops a whole result, and sometimes its connection, for one member that breaks MCP's schema. What
// keeps to it passes on as the server wrote it. Otherwise a block loses its faulty optional members or, if a required
// one is at fault, becomes text.

// maxResultDepth leaves room for the envelope within the 128 levels that Rust's serde_json reads.
const maxResultDepth = 100

// portable reports whether common parsers all read a value, and alike: it has no repeated key, no number past the
// range of a float, and no deep nesting.
func portable(v jsontext.Value) bool {
	d := jsontext.NewDecoder(bytes.NewBuffer(v), jsontext.AllowInvalidUTF8(true))
	for {
		token, err := d.ReadToken()
		if err != nil || d.StackDepth() > maxResultDepth {
			return errors.Is(err, io.EOF) && len(v) > 0
		}
		if token.Kind() == '0' {
			if _, err := strconv.ParseFloat(token.String(), 64); err != nil {
				return false
			}
		}
	}
}

type rule func(jsontext.Value) bool

// blockKind is one type of content.
type blockKind struct {
	// since is the first revision that has it.
	since    string
	required map[string]rule
}

var blockKinds = map[string]blockKind{
	"text":          {required: map[string]rule{"text": isString}},
	"image":         {required: map[string]rule{"data": isBase64, "mimeType": isString}},
	"audio":         {"2025-03-26", map[string]rule{"data": isBase64, "mimeType": isString}},
	"resource_link": {"2025-06-18", map[string]rule{"uri": isURI, "name": isString}},
	"resource":      {required: map[string]rule{"resource": isResource}},
}

// optionalMembers are those of any block that clients check.
var optionalMembers = map[string]rule{
	"annotations": isAnnotations, "_meta": isObject, "title": isString, "description": isString, "mimeType": isString,
	"size": func(v jsontext.Value) bool {
		return !bytes.ContainsFunc(v, func(r rune) bool { return r < '0' || r > '9' })
	},
	"icons": func(v jsontext.Value) bool {
		icons, ok := decode[[]object](v)
		return ok && !slices.ContainsFunc(icons, func(icon object) bool { return !isString(icon["src"]) })
	},
}

func decode[T any](v jsontext.Value) (value T, ok bool) {
	ok = v != nil && v.Kind() != 'n' && json.Unmarshal(v, &value, lenient) == nil
	return value, ok
}

func isString(v jsontext.Value) bool { return v.Kind() == '"' }
func isObject(v jsontext.Value) bool { return v.Kind() == '{' }

func isBase64(v jsontext.Value) bool {
	text, ok := decode[string](v)
	_, err := base64.StdEncoding.DecodeString(text)
	return ok && err == nil
}

func isURI(v jsontext.Value) bool {
	text, _ := decode[string](v)
	u, err := url.Parse(text)
	return err == nil && u.Scheme != ""
}

func isResource(v jsontext.Value) bool {
	r, _ := decode[object](v)
	return isURI(r["uri"]) && (isString(r["text"]) || isBase64(r["blob"])) && !slices.ContainsFunc([]string{"mimeType", "_meta"},
		func(name string) bool { return r[name] != nil && !optionalMembers[name](r[name]) })
}

func isAnnotations(v jsontext.Value) bool {
	members, _ := decode[object](v)
	a, ok := decode[struct {
		Audience     []string  `json:"audience"`
		Priority     float64   `json:"priority"`
		LastModified time.Time `json:"lastModified"`
	}](v)
	return ok && a.Priority >= 0 && a.Priority <= 1 &&
		!slices.ContainsFunc(a.Audience, func(who string) bool { return who != "user" && who != "assistant" }) &&
		!slices.ContainsFunc(slices.Collect(maps.Values(members)), func(m jsontext.Value) bool { return m.Kind() == 'n' })
}

// strictBlocks returns an MCP result's content as blocks that a strict client of the revision takes, and whether
// any of them is text.
func strictBlocks(content jsontext.Value, revision string) (blocks []jsontext.Value, hasText bool) {
	blocks, isList := decode[[]jsontext.Value](content)
	if !isList && content != nil && content.Kind() != 'n' {
		blocks = []jsontext.Value{content}
	}
	for i, block := range blocks {
		kind, mended := strictBlock(block, revision)
		if kind == "" {
			text, wasText := decode[string](block)
			if !wasText {
				text = string(block)
			}
			kind, mended = "text", textBlock(text)
		}
		blocks[i], hasText = mended, hasText || kind == "text"
	}
	return blocks, hasText
}

// strictBlock returns a block's type and the block, or nothing if it cannot be mended.
func strictBlock(block jsontext.Value, revision string) (string, jsontext.Value) {
	members, _ := decode[object](block)
	name, _ := decode[string](members["type"])
	kind, known := blockKinds[name]
	if !known || revision < kind.since {
		return "", nil
	}
	count := len(members)
	// Python servers write null for whatever is not set.
	if inner, ok := decode[object](members["resource"]); ok && !isResource(members["resource"]) {
		maps.DeleteFunc(inner, func(_ string, v jsontext.Value) bool { return v.Kind() == 'n' })
		members["resource"], count = encode(inner), -1
	}
	whole := portable(block)
	maps.DeleteFunc(members, func(member string, v jsontext.Value) bool {
		valid := optionalMembers[member]
		return v.Kind() == 'n' || valid != nil && !valid(v) || !whole && !portable(v)
	})
	for member, valid := range kind.required {
		if !valid(members[member]) {
			return "", nil
		}
	}
	if whole && len(members) == count {
		return name, block
	}
	return name, encode(members)
}

func textBlock(text string) jsontext.Value {
	return encode(struct {
		Type string `json:"type"`
		Text string `json:"text"`
	}{"text", text})
}

// upstreamMeta reports whether an upstream may set a key of _meta. It speaks neither for Lumen nor for this connection.
func upstreamMeta(key string) bool {
	return !strings.HasPrefix(key, "lumen/") && !strings.HasPrefix(key, "io.modelcontextprotocol/") && key != "progressToken"
}

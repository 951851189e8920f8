package toolrule

import (
	"strings"
	"testing"
)

const object = `{"type":"object"}`

func schemaOf(bytes int) string { return `{"title":"` + strings.Repeat("x", bytes-12) + `"}` }

func TestAToolAtEveryLimitIsAccepted(t *testing.T) {
	x := func(n int) string { return strings.Repeat("x", n) }
	if err := Check(x(MaxNameBytes), x(MaxTitleBytes), x(MaxDescriptionBytes), []byte(schemaOf(MaxSchemaBytes))); err != nil {
		t.Error(err)
	}
}

func TestARefusalNamesWhatIsWrongWithTheTool(t *testing.T) {
	over := func(limit int) string { return strings.Repeat("x", limit+1) }
	for _, c := range []struct{ name, title, description, schema, want string }{
		{" ", "", "", object, "no name"},
		{over(MaxNameBytes), "", "", object, "name is longer"},
		{"a\x1b[2J", "", "", object, "hidden character"},
		{"a\u202eb", "", "", object, "hidden character"},
		{"a", over(MaxTitleBytes), "", object, "title is longer"},
		{"a", "", over(MaxDescriptionBytes), object, "description is longer"},
		{"a", "", "", schemaOf(MaxSchemaBytes + 1), "schema is longer"},
		{"a", "", "", "", "not a JSON object"},
		{"a", "", "", "true", "not a JSON object"},
		{"a", "", "", `{"$ref":"https://example.com/s.json"}`, "reference"},
	} {
		if err := Check(c.name, c.title, c.description, []byte(c.schema)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestCompileReturnsTheToolsOwnSchema(t *testing.T) {
	s, err := Compile("a", "", "", []byte(`{"required":["text"]}`))
	if err != nil || s.Validate([]byte(`{"text":1}`)) != nil || s.Validate([]byte(`{}`)) == nil {
		t.Errorf("the schema does not require text: %v", err)
	}
}

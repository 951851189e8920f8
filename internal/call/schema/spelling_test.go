package schema_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/lumen/lumen/internal/call/schema"
)

func TestAnUnknownKeywordIsFoundWhereverASchemaStands(t *testing.T) {
	for text, unknown := range map[string]string{
		`{"query":{"maxLength":5}}`:                             "query",
		`{"properties":{"query":{"maxLenght":5}}}`:              "maxLenght",
		`{"anyOf":[true,{"items":{"Type":"string"}}]}`:          "Type",
		`{"$defs":{"a":{"not":{"max_length":5}}}}`:              "max_length",
		`{"properties":{"odd name":{"const":{"anything":1}}}}`:  "",
		`{"dependencies":{"a":["b"]},"enum":[{"x":1}],"if":{}}`: "",
	} {
		err := schema.CheckKeywords([]byte(text))
		if (err == nil) != (unknown == "") || err != nil && !strings.HasPrefix(err.Error(), strconv.Quote(unknown)) {
			t.Errorf("%s: got %v, want the unknown keyword %q", text, err, unknown)
		}
	}
}

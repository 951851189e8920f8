package schema

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

// uniqueItems replaces the library's keyword, whose hash ignores where an
// array ends: distinct items can be made to collide, and are then compared in pairs.
type uniqueItems struct{}

func (uniqueItems) Validate(ctx *jsonschema.ValidatorContext, value any) {
	items, _ := value.([]any)
	seen := make(map[string]int, len(items))
	var key []byte
	for i, item := range items {
		key = appendKey(key[:0], item)
		if earlier, ok := seen[string(key)]; ok {
			ctx.AddError(&kind.UniqueItems{Duplicates: [2]int{earlier, i}})
			return
		}
		seen[string(key)] = i
	}
}

// appendKey writes text that two values share exactly when they are equal.
func appendKey(key []byte, value any) []byte {
	switch v := value.(type) {
	case string:
		key = append(strconv.AppendInt(append(key, '"'), int64(len(v)), 10), ':')
		key = append(key, v...)
	case json.Number:
		key = append(key, exact(v).String()...)
	case bool:
		key = strconv.AppendBool(key, v)
	case []any:
		key = append(key, '[')
		for _, item := range v {
			key = appendKey(key, item)
		}
	case map[string]any:
		key = append(key, '{')
		for _, name := range slices.Sorted(maps.Keys(v)) {
			key = appendKey(appendKey(key, name), v[name])
		}
	default:
		key = append(key, 'n')
	}
	return append(key, ';')
}

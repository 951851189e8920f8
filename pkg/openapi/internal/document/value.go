package document

import (
	"encoding/json"
	"fmt"
	"time"
)

// FromValue copies what a JSON or YAML decoder produced, or anything else that
// encoding/json can write.
func FromValue(value any) (any, error) { return new(meter).value(value, 0) }

func (m *meter) value(value any, depth int) (any, error) {
	text, _ := value.(string)
	err := m.count(text, depth)
	if err != nil {
		return nil, err
	}
	switch v := value.(type) {
	case nil, bool, string:
		return v, nil
	case time.Time: // what YAML decoders make of an unquoted date
		if v.Equal(v.Truncate(24 * time.Hour)) {
			return v.Format(time.DateOnly), nil
		}
		return v.Format(time.RFC3339Nano), nil
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			if items[i], err = m.value(item, depth+1); err != nil {
				return nil, err
			}
		}
		return items, nil
	case map[string]any:
		return members(m, v, depth)
	case map[any]any:
		return members(m, v, depth)
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		return nil, fmt.Errorf("it holds a value that is not JSON: %w", err)
	}
	m.nodes--
	return m.json(encoded, depth)
}

func members[K comparable](m *meter, from map[K]any, depth int) (map[string]any, error) {
	to := make(map[string]any, len(from))
	for key, member := range from {
		name := fmt.Sprint(key)
		if _, repeated := to[name]; repeated {
			return nil, fmt.Errorf("duplicate key %.80q; keep one of the two", name)
		}
		err := m.count(name, depth)
		if err == nil {
			to[name], err = m.value(member, depth+1)
		}
		if err != nil {
			return nil, err
		}
	}
	return to, nil
}

package openapi

import (
	"errors"
	"fmt"

	"github.com/lumen/lumen/pkg/allowlist"
	"github.com/lumen/lumen/pkg/openapi/internal/document"
)

// NetworkScope returns the hosts that OpenAPI tools may reach, from the setting
// protocol_adapters.allowed_hosts of a configuration in YAML or JSON. Without
// the setting, they may reach none. Other sections are ignored.
func NetworkScope(configuration []byte) (allowlist.List, error) {
	tree, err := document.Read(configuration)
	if err != nil {
		return allowlist.List{}, fmt.Errorf("read the configuration: %w", err)
	}
	sections, ok := tree.(map[string]any)
	adapters, isSection := sections["protocol_adapters"].(map[string]any)
	if !ok && tree != nil || !isSection && sections["protocol_adapters"] != nil {
		return allowlist.List{}, errors.New("the configuration and its protocol_adapters must be mappings")
	}
	for key := range adapters {
		if key != "allowed_hosts" {
			return allowlist.List{}, fmt.Errorf("protocol_adapters has no setting %.60q; its one setting is allowed_hosts", key)
		}
	}
	items, ok := adapters["allowed_hosts"].([]any)
	ok = ok || adapters["allowed_hosts"] == nil
	entries := make([]string, len(items))
	for i := 0; i < len(items) && ok; i++ {
		entries[i], ok = items[i].(string)
	}
	if !ok {
		return allowlist.List{}, errors.New("protocol_adapters.allowed_hosts must be a list of hosts")
	}
	scope, err := allowlist.Parse(entries...)
	if err != nil {
		return allowlist.List{}, fmt.Errorf("protocol_adapters.allowed_hosts: %w", err)
	}
	return scope, nil
}

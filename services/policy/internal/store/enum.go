package store

import (
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// nameOf returns an enum's value as the database holds it: without its prefix,
// and empty when it is unspecified.
func nameOf[E interface {
	protoreflect.Enum
	String() string
}](value E, prefix string) string {
	if value.Number() == 0 {
		return ""
	}
	return strings.TrimPrefix(value.String(), prefix)
}

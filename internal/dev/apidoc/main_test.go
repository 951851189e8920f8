package main

import (
	"bytes"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"
)

func TestServiceThatNobodyHasPlacedIsNotPublished(t *testing.T) {
	var set descriptorpb.FileDescriptorSet
	if err := prototext.Unmarshal([]byte(`file { name: "new.proto" package: "lumen.policy.v1" service { name: "NewService" } }`), &set); err != nil {
		t.Fatal(err)
	}
	in, err := proto.Marshal(&set)
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	if err := run(bytes.NewReader(in), &out); err == nil || !strings.Contains(err.Error(), "NewService is neither public nor private") || out.Len() > 0 {
		t.Errorf("got %v and %q", err, &out)
	}
}

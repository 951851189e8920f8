// Command apidoc writes the OpenAPI document of Lumen's public Connect routes.
// It reads a FileDescriptorSet, with comments, from standard input.
package main

import (
	"fmt"
	"io"
	"os"

	"go.yaml.in/yaml/v4"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
)

func main() {
	if err := run(os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "apidoc:", err)
		os.Exit(1)
	}
}

func run(in io.Reader, out io.Writer) error {
	data, err := io.ReadAll(in)
	if err != nil {
		return err
	}
	var set descriptorpb.FileDescriptorSet
	if err := proto.Unmarshal(data, &set); err != nil {
		return fmt.Errorf("read the descriptor set: %w", err)
	}
	files, err := protodesc.NewFiles(&set)
	if err != nil {
		return err
	}
	doc, err := describe(files)
	if err != nil {
		return err
	}
	text, err := yaml.Dump(doc, yaml.WithLineWidth(120))
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "# Code generated from proto/ by make generate. DO NOT EDIT.\n%s", text)
	return err
}

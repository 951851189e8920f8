package agentplugin_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"log"
	"testing/fstest"

	"github.com/lumen/lumen/pkg/agentplugin"
)

func ExampleRead() {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	err := w.AddFS(fstest.MapFS{
		".claude-plugin/plugin.json":  {Data: []byte(`{"name": "notes"}`)},
		"skills/guide/SKILL.md":       {Data: []byte("---\ndescription: Takes notes.\n---\n")},
		"skills/guide/scripts/run.sh": {Data: []byte("#!/bin/sh\n")},
	})
	if err != nil || w.Close() != nil {
		log.Fatal("cannot write the archive")
	}

	p, err := agentplugin.Read(bytes.NewReader(archive.Bytes()), int64(archive.Len()), agentplugin.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.Status(), p.Layout, p.Skills[0].Name)
	fmt.Println(p.Findings[0].Code, p.Findings[0].Path)
	// Output:
	// reviewable claude guide
	// code-dropped skills/guide/scripts/run.sh
}

package openapi_test

import (
	"context"
	"fmt"
	"log"
	"net/http"

	"github.com/lumen/lumen/pkg/openapi"
	"github.com/lumen/lumen/pkg/openapi/conformance"
)

func Example() {
	manifest, err := openapi.Ingest(conformance.Document(), openapi.Options{})
	if err != nil {
		log.Fatal(err)
	}
	allowed, err := openapi.NetworkScope([]byte("protocol_adapters: {allowed_hosts: [pets.example.com]}"))
	if err != nil {
		log.Fatal(err)
	}
	// Any http.RoundTripper will do. This one opens no socket.
	transport := conformance.InMemory(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "you asked for ", r.URL)
	}))

	response, err := openapi.Invoke(context.Background(), manifest, "getPet", []byte(`{"path":{"petId":"rex"}}`), transport, allowed)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(response.Status, string(response.Body))
	// Output: 200 you asked for https://pets.example.com/v1/pets/rex
}

func ExampleManifest_Request() {
	manifest, err := openapi.Ingest(conformance.Document(), openapi.Options{})
	if err != nil {
		log.Fatal(err)
	}
	request, _ := manifest.Request("listPets", []byte(`{"query":{"kind":["cat","dog"]}}`))
	fmt.Println(request.Method, request.URL)
	_, err = manifest.Request("listPets", []byte(`{"query":{"limit":500}}`))
	fmt.Println(err)
	// Output:
	// GET https://pets.example.com/v1/pets?kind=cat&kind=dog
	// invalid_arguments: query.limit: must be at most 50
}

func ExampleIngest_extended() {
	manifest, err := openapi.Ingest([]byte(`
openapi: 3.1.0
info: {title: Photos, version: "1"}
paths:
  /photos:
    get: {}
    post: {requestBody: {content: {image/png: {}}}}
`), openapi.Options{Profile: openapi.Extended, ServerURL: "https://photos.example.com"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(manifest.Operations()[0].ID)
	fmt.Println(manifest.Skipped()[0].Reason)
	// Output:
	// get_photos
	// unsupported body media type: it is offered only as "image/png", at #/paths/~1photos/post/requestBody/content
}

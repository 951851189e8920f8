version: v2
clean: true
managed:
  enabled: true
  override:
    - file_option: go_package_prefix
      value: github.com/lumen/lumen/pkg/gen
plugins:
  - local: protoc-gen-go
    out: pkg/gen
    opt: paths=source_relative
  - local: protoc-gen-go-grpc
    out: pkg/gen
    opt: paths=source_relative
  - local: protoc-gen-connect-go
    out: pkg/gen
    opt:
      - paths=source_relative
      - simple

# One image holds the CLI and the seven services; a container's command picks one.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -o bin/ \
    -ldflags "-s -w -X github.com/lumen/lumen/internal/platform/buildinfo.version=$VERSION" ./cmd/...

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/bin/ /usr/local/bin/
ENV PATH=/usr/local/bin
USER 65532:65532
CMD ["lumen", "--help"]

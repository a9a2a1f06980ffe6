export CGO_ENABLED = 0

.PHONY: build demo test test-race test-integration lint bench

build:
	go build -trimpath -o bin/mzlite ./cmd/mzlite

demo: build
	bin/mzlite demo

test:
	go test ./...

# The race detector itself needs cgo; mzlite does not.
test-race:
	CGO_ENABLED=1 go test -race -timeout 30m ./...

# Needs PostgreSQL 15's programs, and fails without them.
test-integration:
	go test -tags integration -timeout 30m ./...

lint:
	go vet -tags integration ./...
	golangci-lint run

bench:
	go test -run '^$$' -bench . -benchtime 1x -timeout 60m ./bench
	go test -run '^$$' -bench '^BenchmarkStep$$' -benchtime 200x ./internal/dataflow

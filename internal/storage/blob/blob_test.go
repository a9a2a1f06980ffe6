package blob_test

import (
	"testing"

	"github.com/mzlite/mzlite/internal/storage/blob"
	"github.com/mzlite/mzlite/internal/storage/blob/blobtest"
)

func TestFolder(t *testing.T) {
	blobtest.Contract(t, func(t *testing.T) func() blob.Store {
		path := t.TempDir()
		return func() blob.Store { return blob.Folder(path) }
	})
}

func TestMemory(t *testing.T) {
	blobtest.Contract(t, func(*testing.T) func() blob.Store {
		s := blobtest.Faulty{Store: &blobtest.Memory{}, Around: func(_ string, call func() error) error { return call() }}
		return func() blob.Store { return s }
	})
}

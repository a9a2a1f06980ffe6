package blobtest

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/mzlite/mzlite/internal/storage/blob"
)

// Contract tests a kind of store. create makes an empty one, and returns a way
// to open it as often as needed.
func Contract(t *testing.T, create func(*testing.T) (open func() blob.Store)) {
	for name, test := range map[string]func(*testing.T, func() blob.Store){
		"a blob reads back whole after reopening": readsBack,
		"a key is written once":                   writtenOnce,
		"a deleted blob is gone":                  deleted,
		"writers do not disturb each other":       concurrent,
	} {
		t.Run(name, func(t *testing.T) { test(t, create(t)) })
	}
}

func put(t *testing.T, s blob.Store, key string, data []byte) {
	t.Helper()
	if err := s.Put(t.Context(), key, data); err != nil {
		t.Error(err)
	}
}

// expect checks that a store holds exactly the given blobs.
func expect(t *testing.T, s blob.Store, want map[string][]byte) {
	t.Helper()
	keys, err := s.List(t.Context())
	if err != nil || len(keys) != len(want) {
		t.Fatalf("List gives %q, %v; want %d keys", keys, err, len(want))
	}
	for key, data := range want {
		if got, err := s.Get(t.Context(), key); err != nil || !bytes.Equal(got, data) || !slices.Contains(keys, key) {
			t.Errorf("%s has %d bytes, %v, among %q; want %d bytes", key, len(got), err, keys, len(data))
		}
	}
}

func readsBack(t *testing.T, open func() blob.Store) {
	s := open()
	expect(t, s, nil)
	want := map[string][]byte{"empty": {}, "s1-A.0": {0, 0xff, '\n'}, "large": bytes.Repeat([]byte("0123456"), 300_000)}
	for key, data := range want {
		lent := slices.Clone(data)
		put(t, s, key, lent)
		clear(lent)
	}
	expect(t, s, want)
	expect(t, open(), want)
}

func writtenOnce(t *testing.T, open func() blob.Store) {
	s := open()
	put(t, s, "a", []byte("first"))
	if s.Put(t.Context(), "a", []byte("second")) == nil {
		t.Error("a second Put succeeded")
	}
	expect(t, s, map[string][]byte{"a": []byte("first")})
}

func deleted(t *testing.T, open func() blob.Store) {
	s := open()
	put(t, s, "a", []byte{1})
	put(t, s, "a.b", []byte{2})
	for _, key := range []string{"a", "a", "never"} {
		if err := s.Delete(t.Context(), key); err != nil {
			t.Error(err)
		}
		if _, err := s.Get(t.Context(), key); !errors.Is(err, blob.ErrNotFound) {
			t.Errorf("Get(%s) gives %v", key, err)
		}
	}
	expect(t, open(), map[string][]byte{"a.b": {2}})
}

func concurrent(t *testing.T, open func() blob.Store) {
	s, want := open(), map[string][]byte{}
	var writers sync.WaitGroup
	for i := range 16 {
		key, data := fmt.Sprint("k", i), bytes.Repeat([]byte{byte(i)}, 1000*i)
		want[key] = data
		writers.Go(func() { put(t, s, key, data) })
	}
	writers.Wait()
	expect(t, s, want)
}

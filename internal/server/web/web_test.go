package web

import (
	"context"
	"net"
	"net/http"
	"sync/atomic"
	"testing"
)

func TestReadiness(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var ready atomic.Bool
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error)
	go func() { served <- Serve(ctx, listener, ready.Load) }()
	for _, want := range []int{http.StatusServiceUnavailable, http.StatusOK} {
		response, err := http.Get("http://" + listener.Addr().String() + "/api/readyz")
		if err != nil {
			t.Fatal(err)
		}
		if err := response.Body.Close(); err != nil || response.StatusCode != want {
			t.Errorf("got %s (%v), want %d", response.Status, err, want)
		}
		ready.Store(true)
	}
	stop()
	if err := <-served; err != nil {
		t.Error(err)
	}
}

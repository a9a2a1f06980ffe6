// Package web serves mzlite's HTTP endpoints.
package web

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"time"
)

const (
	headerTime = 10 * time.Second
	idleTime   = 2 * time.Minute
	// stopTime is how long requests may take to finish once the server stops.
	stopTime = 2 * time.Second
)

// Serve answers requests until ctx ends. ready tells whether SQL is being served.
func Serve(ctx context.Context, listener net.Listener, ready func() bool) error {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /api/readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !ready() {
			http.Error(w, "not ready", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ready\n") // A client that has gone needs no answer.
	})
	server := &http.Server{Handler: routes, ReadHeaderTimeout: headerTime, IdleTimeout: idleTime}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return errors.Join(err, server.Close())
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTime)
	defer cancel()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}

package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"runtime"
	"sync/atomic"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/mzlite/mzlite/internal/engine"
	"github.com/mzlite/mzlite/internal/server/pgwire"
	"github.com/mzlite/mzlite/internal/server/web"
)

// spareThreads may run beyond one for each core. When all of its threads are busy,
// Go looks at the network only every 10 ms; the kernel wakes a spare one at once.
const spareThreads = 2

func serveCommand() *cobra.Command {
	return serverCommand(&cobra.Command{Use: "serve", Short: "Run the server"}, defaultDataDir, nil)
}

// A companion runs beside a server, from when it takes clients until ctx ends. Its error stops the server.
type companion func(ctx context.Context, s *server) error

// server is what a command that serves was asked for, and then what it has open.
type server struct {
	config            engine.Config
	sqlAddr, httpAddr string
	logLevel          choice
	sqlPort, httpPort net.Listener
	engine            *engine.Engine
	companion         companion
}

// serverCommand makes cmd run a server, with a companion if one is given.
func serverCommand(cmd *cobra.Command, dataDir string, beside companion) *cobra.Command {
	s := &server{logLevel: choice{"info", []string{"debug", "info", "warn", "error"}}, companion: beside}
	flags := cmd.Flags()
	flags.StringVar(&s.config.DataDir, "data-dir", dataDir, "the `folder` of the store, created if absent")
	flags.StringVar(&s.config.FilesDir, "files-dir", ".", "the `folder` whose files SQL may read")
	flags.StringVar(&s.sqlAddr, "listen", "127.0.0.1:6875", "the loopback `address` for SQL clients")
	flags.StringVar(&s.httpAddr, "http-listen", "127.0.0.1:6876", "the `address` for HTTP")
	flags.Var(&s.logLevel, "log-level", "the least that is logged")
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return s.run(cmd.Context()) }
	return cmd
}

// run checks all that it can before it opens the store, so that a mistake touches nothing.
func (s *server) run(ctx context.Context) (err error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(s.logLevel.chosen)); err != nil {
		return err
	}
	s.config.Log = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
	if s.config.DataDir == "" {
		return errors.New("--data-dir is empty: name a folder")
	}
	if info, err := os.Stat(s.config.FilesDir); err != nil || !info.IsDir() {
		return fmt.Errorf("there is no folder %s to read files from: create it, or choose another --files-dir", s.config.FilesDir)
	}
	if s.sqlPort, err = listen("--listen", s.sqlAddr, true); err != nil {
		return err
	}
	defer func() { _ = s.sqlPort.Close() }() // Serving may have closed it.
	if s.httpPort, err = listen("--http-listen", s.httpAddr, false); err != nil {
		return err
	}

	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + spareThreads)
	}
	var ready atomic.Bool
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error {
		return web.Serve(ctx, s.httpPort, func() bool { return ready.Load() && ctx.Err() == nil })
	})
	tasks.Go(func() (err error) {
		if s.engine, err = engine.Open(ctx, s.config); err != nil {
			return err
		}
		tasks.Go(func() error { return pgwire.Serve(ctx, s.sqlPort, s.engine, s.config.Log) })
		ready.Store(true)
		s.announce()
		if s.companion == nil {
			return nil
		}
		return s.companion(ctx, s)
	})
	if err = tasks.Wait(); s.engine == nil {
		return err
	}
	s.config.Log.Info("stopping")
	if errors.Is(err, context.Canceled) {
		err = nil // Being asked to stop must not hide a failure to close.
	}
	return errors.Join(err, s.engine.Close())
}

func (s *server) announce() {
	s.config.Log.Info("serving", "data_dir", s.config.DataDir, "files_dir", s.config.FilesDir,
		"sql", s.sqlPort.Addr(), "http", s.httpPort.Addr())
	fmt.Printf("mzlite is ready.\n  SQL:   %s\n  HTTP:  http://%s/api/readyz\n", s.psql(), s.httpPort.Addr())
}

// psql is the command that connects to the server.
func (s *server) psql() string {
	return fmt.Sprintf("psql postgres://mzlite@%s/mzlite", s.sqlPort.Addr())
}

func listen(flag, address string, loopbackOnly bool) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%s takes HOST:PORT, such as 127.0.0.1:7000: %w", flag, err)
	}
	if loopbackOnly && !resolved.IP.IsLoopback() {
		return nil, fmt.Errorf("%s %s is not a loopback address: mzlite asks for no password, so anyone who reached it "+
			"could read and write everything; use 127.0.0.1:%d", flag, address, resolved.Port)
	}
	listener, err := net.ListenTCP("tcp", resolved)
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("%s is in use: stop what listens there, or choose another %s", address, flag)
	case err != nil:
		return nil, fmt.Errorf("%w: choose another %s", err, flag)
	}
	return listener, nil
}

package arrange

import "github.com/mzlite/mzlite/internal/repr"

// Pace lets long loops be interrupted.
type Pace struct {
	// Pause is called between chunks of work. Its error ends the work.
	Pause func() error
	work  int
}

// Tick counts one row's work, and pauses after each chunk's worth.
func (p *Pace) Tick() error {
	if p.work++; p.work%repr.ChunkRows != 0 {
		return nil
	}
	return p.Pause()
}

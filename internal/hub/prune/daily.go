package prune

import (
	"errors"
	"time"

	"sitehub/events"
)

const (
	day = 24 * time.Hour
	// DailyInterval is how often to call Daily.
	DailyInterval = time.Minute
	// dailyRetry is how long a daily pruning that has failed waits to try again.
	dailyRetry = time.Hour
)

// daily is a node's last attempt at the daily pruning.
type daily struct {
	before  time.Time
	archive string
	retryAt time.Time // zero if it succeeded
}

// Daily prunes as the settings say, unless that has been done today. Every node calls it, from one goroutine.
func (s *Service) Daily(settings events.Settings, now time.Time) {
	if settings.RetentionDays == 0 || settings.Archive == "" {
		return
	}
	due := daily{before: now.UTC().Truncate(day).AddDate(0, 0, -settings.RetentionDays), archive: settings.Archive}
	attempted := due.before.Equal(s.daily.before) && due.archive == s.daily.archive
	if attempted && (s.daily.retryAt.IsZero() || now.Before(s.daily.retryAt)) {
		return
	}
	done, err := s.attempt(due)
	if errors.Is(err, ErrBusy) {
		return // the next call sees how that one went
	}
	if err != nil && s.ctx.Err() == nil {
		s.node.Logger.Warn("the daily pruning could not start", "error", err)
	}
	if !done {
		due.retryAt = now.Add(dailyRetry)
	}
	s.daily = due
}

func (s *Service) attempt(due daily) (done bool, _ error) {
	latest, err := s.Latest(s.ctx)
	if err != nil {
		return false, err
	}
	if latest.Before.Equal(due.before) && latest.Archive == due.archive && !latest.Running && latest.Failure == "" {
		return true, nil // by another node
	}
	ended, err := s.Start(s.ctx, due.before, due.archive, events.ByHub(s.node.Run))
	if err != nil {
		return false, err
	}
	return (<-ended).Failure == "", nil
}

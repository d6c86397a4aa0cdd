package endpoint

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyACallThatHasAskedIsAnsweredBeforeItEnds(t *testing.T) {
	for asked, want := range map[bool]time.Duration{true: lastAnswer, false: time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			ended := make(chan turnResult, 1)
			time.AfterFunc(time.Minute, func() { ended <- turnResult{} })
			_, inTime := awaitAnswer(ended, time.After(lastAnswer), func() bool { return asked })
			if took := time.Since(began); took != want || inTime == asked {
				t.Errorf("asked %t: answered after %v, with the call's result %t", asked, took, inTime)
			}
		})
	}
}

package endpoint

import "testing"

// An assistant reads these definitions at every turn.
func TestTheJobAndRolloutToolsStayShort(t *testing.T) {
	for most, names := range map[int][]string{
		6000: {"start_job", "get_job", "list_jobs", "cancel_job"},
		3200: {"start_rollout", "resume_rollout"},
	} {
		bytes := 0
		for _, name := range names {
			bytes += len(ownTools[name].definition(name))
		}
		if bytes > most {
			t.Errorf("%v take %d bytes, which is more than %d", names, bytes, most)
		}
	}
}

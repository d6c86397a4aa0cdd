package endpoint

import "testing"

// An assistant reads these definitions at every turn.
func TestTheJobToolsStayShort(t *testing.T) {
	const most = 6000
	bytes := 0
	for _, name := range []string{"start_job", "get_job", "list_jobs", "cancel_job"} {
		bytes += len(ownTools[name].definition(name))
	}
	if bytes > most {
		t.Errorf("the job tools take %d bytes, which is more than %d", bytes, most)
	}
}

package connector

import (
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// isolate keeps Ctrl-C from reaching a server before the connector has drained its calls.
// The server starts suspended, so that it can have no child before guard has it.
func isolate(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_SUSPENDED}
}

// guard puts a server in a job object, and lets it run. Windows ends all of a job's
// processes when its last handle closes: at release, or when the connector is killed.
func guard(server *os.Process, logger *slog.Logger) (release func()) {
	job, err := newJob()
	if err == nil {
		err = assign(job, server.Pid)
	}
	if err != nil {
		logger.Warn("the server has no guard against a killed connector", "error", err)
	}
	if err := resume(server.Pid); err != nil {
		logger.Error("the server could not be set running", "error", err)
		kill(server)
	}
	return func() { _ = windows.CloseHandle(job) } // there may be none
}

func newJob() (windows.Handle, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	return job, err
}

func assign(job windows.Handle, pid int) error {
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE, false, uint32(pid))
	if err != nil {
		return err
	}
	defer windows.CloseHandle(process)
	return windows.AssignProcessToJobObject(job, process)
}

// resume starts the one thread of a suspended process. Package os does not keep its handle, so it has to be found.
func resume(pid int) error {
	threads, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPTHREAD, 0)
	if err != nil {
		return err
	}
	defer windows.CloseHandle(threads)
	entry := windows.ThreadEntry32{Size: uint32(unsafe.Sizeof(windows.ThreadEntry32{}))}
	err = windows.Thread32First(threads, &entry)
	for err == nil && entry.OwnerProcessID != uint32(pid) {
		err = windows.Thread32Next(threads, &entry)
	}
	if err != nil {
		return err
	}
	thread, err := windows.OpenThread(windows.THREAD_SUSPEND_RESUME, false, entry.ThreadID)
	if err != nil {
		return err
	}
	_, err = windows.ResumeThread(thread)
	return errors.Join(err, windows.CloseHandle(thread))
}

// terminate is kill: Windows has no gentler signal. The server's children end with its job.
func terminate(p *os.Process) { kill(p) }

func kill(p *os.Process) { _ = p.Kill() } // it may have gone already

package atomicfile

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A file cannot be replaced while a reader or a virus scanner has it open, which is seldom for long.
const (
	replaceFor   = 2 * time.Second
	replacePause = 20 * time.Millisecond
)

func writeFile(path string, data []byte, mode fs.FileMode) error {
	temporary := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+"."+rand.Text())
	file, err := create(temporary, mode)
	if err != nil {
		return &fs.PathError{Op: "write", Path: path, Err: err}
	}
	defer os.Remove(temporary)
	_, err = file.Write(data)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return rename(temporary, path)
}

func rename(from, to string) error {
	if err := replace(from, to); err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
	return nil
}

// create sets a private file's permissions as it makes it. Set afterwards, they would not stop whoever had opened it by then.
func create(path string, mode fs.FileMode) (*os.File, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, err
	}
	security := &windows.SecurityAttributes{Length: uint32(unsafe.Sizeof(windows.SecurityAttributes{}))}
	if mode&0o077 == 0 {
		security.SecurityDescriptor, err = private(filepath.Dir(path), "")
		if err != nil {
			return nil, err
		}
	}
	handle, err := windows.CreateFile(name, windows.GENERIC_WRITE, 0, security, windows.CREATE_NEW, windows.FILE_ATTRIBUTE_NORMAL, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(handle), path), nil
}

// private describes permissions that inherit nothing. The folder's owner is among them so
// that a service's account can still read a file of its own that an administrator has replaced.
func private(dir, inheritance string) (*windows.SECURITY_DESCRIPTOR, error) {
	const system, administrators = "SY", "BA"
	writer, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, err
	}
	accounts := []string{system, administrators, writer.User.Sid.String()}
	folder, err := windows.GetNamedSecurityInfo(dir, windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION)
	if err != nil {
		return nil, err
	}
	// On a file system without permissions, such as FAT, there is no owner.
	if folder != nil {
		if owner, _, err := folder.Owner(); err == nil && owner != nil {
			accounts = append(accounts, owner.String())
		}
	}
	text := "D:P"
	for _, account := range accounts {
		text += "(A;" + inheritance + ";FA;;;" + account + ")"
	}
	return windows.SecurityDescriptorFromString(text)
}

func replace(temporary, path string) error {
	from, err1 := windows.UTF16PtrFromString(temporary)
	to, err2 := windows.UTF16PtrFromString(path)
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	for began := time.Now(); ; time.Sleep(replacePause) {
		err := windows.MoveFileEx(from, to, windows.MOVEFILE_REPLACE_EXISTING|windows.MOVEFILE_WRITE_THROUGH)
		inUse := errors.Is(err, windows.ERROR_ACCESS_DENIED) || errors.Is(err, windows.ERROR_SHARING_VIOLATION)
		if !inUse || time.Since(began) > replaceFor {
			return err
		}
	}
}

func restrictFolder(dir string) error {
	const toFilesAndFolders = "OICI"
	descriptor, err := private(dir, toFilesAndFolders)
	if err != nil {
		return err
	}
	permissions, _, err := descriptor.DACL()
	if err != nil {
		return err
	}
	const what = windows.DACL_SECURITY_INFORMATION | windows.PROTECTED_DACL_SECURITY_INFORMATION
	return windows.SetNamedSecurityInfo(dir, windows.SE_FILE_OBJECT, what, nil, nil, permissions, nil)
}

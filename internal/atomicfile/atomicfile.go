// Package atomicfile replaces files so that a crash or a power cut leaves the old contents or the new, on every system.
package atomicfile

import "io/fs"

// WriteFile replaces the file at path, and returns once the new contents are on the disk.
//
// On Windows, a mode that gives the group and others nothing keeps the file from inheriting its folder's
// permissions. Only the system, administrators, the writer and the folder's owner can then open it.
func WriteFile(path string, data []byte, mode fs.FileMode) error { return writeFile(path, data, mode) }

// Rename puts a file in the place of another in the same folder, and returns once that is on the disk.
func Rename(from, to string) error { return rename(from, to) }

// RestrictFolder gives a folder on Windows, and what inherits from it, the permissions of a private file.
// Elsewhere it does nothing: the mode that the folder was made with has done so.
func RestrictFolder(dir string) error { return restrictFolder(dir) }

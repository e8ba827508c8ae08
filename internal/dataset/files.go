package dataset

import (
	"fmt"

	"github.com/staghorn-ml/staghorn/internal/dataset/files"
)

// MaxFileBytes is the size of the largest image or table that is read.
const MaxFileBytes = files.MaxBytes

// ReadFile returns a file's bytes. The path may lead into an archive: photos.zip/cats/1.jpg.
func ReadFile(path string) ([]byte, error) { return files.Read(path) }

// CheckNoImages refuses a folder with images under it as the place of a new run or search, whose files
// would be mixed with a data set.
func CheckNoImages(dir string) error {
	if images, _ := files.ImagesUnder(dir); len(images) > 0 { // the folder need not exist
		return fmt.Errorf("%s holds images, such as %s, so a run or a search needs another folder", dir, images[0])
	}
	return nil
}

// Files returns the files as they are given, and in place of each folder or archive the images under it.
// A path that cannot be read is kept, for [ReadFile] to tell why.
func Files(paths ...string) ([]string, error) {
	var found []string
	for _, path := range paths {
		if !isFolder(path) {
			found = append(found, path)
			continue
		}
		images, err := files.ImagesUnder(path)
		if err != nil {
			return nil, err
		}
		if len(images) == 0 {
			return nil, fmt.Errorf("%s holds no images", path)
		}
		found = append(found, images...)
	}
	return found, nil
}

// isFolder takes a path that cannot be read for a file, since reading that tells why.
func isFolder(path string) bool {
	folder, _ := files.IsFolder(path)
	return folder
}

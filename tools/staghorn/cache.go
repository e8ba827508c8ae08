package main

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/staghorn-ml/staghorn/internal/featurecache"
)

// cacheUse is how full the cache of features is.
type cacheUse struct {
	Folder     string `json:"folder"`
	Bytes      int64  `json:"bytes"`
	LimitBytes int64  `json:"limit_bytes"`
}

func useOf(cache featurecache.Cache) cacheUse { return cacheUse{cache.Dir, cache.Size(), cache.Limit} }

func (u cacheUse) String() string {
	size := fmt.Sprintf("%.1f MB", float64(u.Bytes)/(1<<20))
	switch {
	case u.Folder == "":
		return "off, for lack of a cache folder"
	case u.LimitBytes == 0:
		return fmt.Sprintf("off, with %s in %s", size, printable(u.Folder))
	}
	return fmt.Sprintf("%s of %d MB, in %s", size, u.LimitBytes>>20, printable(u.Folder))
}

func cacheCommand() *cobra.Command {
	command := &cobra.Command{Use: "cache", Short: "Show or clear the features that are kept between runs", Args: takes(0, 0)}
	clearing := command.Flags().Bool("clear", false, "delete them all; downloaded weights and data sets stay")
	asJSON := jsonFlag(command)
	command.RunE = func(*cobra.Command, []string) error {
		cache, err := featurecache.Locate()
		if err == nil && *clearing {
			err = cache.Trim(0)
		}
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(useOf(cache))
		}
		_, err = fmt.Println("Feature cache:", useOf(cache))
		return err
	}
	return command
}

package preprocessing

import "github.com/staghorn-ml/staghorn/config"

// filter changes resized pixels in place.
type filter interface{ apply(p *Pixels) }

var filterTypes = config.Registry[filter]{Kind: "filter", Types: map[string]func() filter{}}

func buildFilters(specs []config.Spec, _ [2]int) ([]filter, error) {
	var filters []filter
	for _, spec := range specs {
		f, _, err := filterTypes.Build(spec)
		if err != nil {
			return nil, err
		}
		filters = append(filters, f)
	}
	return filters, nil
}

package chart

import (
	"bytes"
	"fmt"
	"path"
	"sync/atomic"

	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

const maxCharts, maxFiles = 1000, 50_000

// budget bounds a chart together with its dependencies, since a few that use each other, or links to
// folders, can multiply without end. Each counts every time that it is reached. It is safe for concurrent use.
type budget struct{ charts, files, size atomic.Int64 }

// spend counts a file, or a folder with no data.
func (b *budget) spend(name string, data []byte) error {
	if path.Base(name) == chartutil.ChartfileName {
		b.charts.Add(1)
	}
	b.files.Add(1)
	b.size.Add(int64(len(data)))
	if err := b.check(); err != nil || path.Ext(name) != ".tgz" || path.Base(path.Dir(name)) != chartutil.ChartsDir {
		return err
	}
	// Helm unpacks these too, and limits only each by itself. It reports an archive that is damaged.
	inner, _ := loader.LoadArchiveFiles(bytes.NewReader(data))
	for _, file := range inner {
		if err := b.spend(file.Name, file.Data); err != nil {
			return err
		}
	}
	return nil
}

func (b *budget) check() error {
	switch {
	case b.charts.Load() > maxCharts:
		return fmt.Errorf("with its dependencies, the chart is %w of %d charts", userfile.ErrLimit, maxCharts)
	case b.files.Load() > maxFiles:
		return fmt.Errorf("with its dependencies, the chart is %w of %d files", userfile.ErrLimit, maxFiles)
	case b.size.Load() > schema.MaxPlanSize:
		return fmt.Errorf("with its dependencies, the chart is %w of %d MiB", userfile.ErrLimit, schema.MaxPlanSize>>20)
	}
	return nil
}

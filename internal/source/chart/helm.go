package chart

import (
	"fmt"
	"log"
	"strings"
	"sync"

	helmchart "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"

	"github.com/alchemy/alchemy/schema"
)

var logLock sync.Mutex

// callHelm returns as warnings what Helm writes to the standard logger during
// call. They quote values, so they must not reach a terminal unmasked.
func callHelm(call func() error) (warnings []string, err error) {
	logLock.Lock()
	defer logLock.Unlock()
	defer log.SetOutput(log.Writer())
	defer log.SetFlags(log.Flags())
	log.SetOutput((*logLines)(&warnings))
	log.SetFlags(0)
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the Helm library cannot read this chart: %v", cause)
		}
	}()
	err = call()
	return warnings, err
}

type logLines []string

func (l *logLines) Write(entry []byte) (int, error) {
	line := strings.TrimPrefix(strings.TrimPrefix(string(entry), "Warning: "), "warning: ")
	*l = append(*l, strings.TrimSpace(line))
	return len(entry), nil
}

// assemble makes a new Helm chart, which Helm is free to change, of the files that are wanted. Call it inside callHelm.
func assemble(files []schema.File, wanted func(name string) bool) (*helmchart.Chart, error) {
	var buffered []*loader.BufferedFile
	for _, file := range files {
		if wanted(file.Name) {
			buffered = append(buffered, &loader.BufferedFile{Name: file.Name, Data: file.Data})
		}
	}
	return loader.LoadFiles(buffered)
}

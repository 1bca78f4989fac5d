//go:build !unix

package databasetest

import "syscall"

func unprivileged() *syscall.SysProcAttr { return nil }

func handOver(string) error { return nil }

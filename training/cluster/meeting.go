package cluster

import (
	"context"
	"errors"
	"fmt"
)

// ErrInterrupted is the error on the other ranks when one's context has ended. It wraps [context.Canceled].
var ErrInterrupted = fmt.Errorf("a rank was interrupted: %w", context.Canceled)

// purpose says what ranks meet for. Those of sums go on from summing, and tell the length.
type purpose int64

const (
	failing purpose = iota
	settling
	voting
	gathering
	summing
)

// complaint is what a rank tells the others once any has failed.
type complaint struct {
	Message     string // "" from a rank that has not
	Interrupted bool
}

// meet opens every collective. So no rank waits for one that has failed, or is at another call.
func (g *Group) meet(p purpose, flag bool) (anyFlag bool, err error) {
	if g.failure == nil {
		anyFlag, g.failure = g.callRoll(p, flag, complaint{})
	}
	return anyFlag, g.failure
}

func (g *Group) callRoll(p purpose, flag bool, own complaint) (anyFlag bool, err error) {
	answers := []int64{int64(p), -int64(p), 0}
	if flag {
		answers[2] = 1
	}
	if err := allMax(answers); err != nil {
		return false, err
	}
	switch most, least := purpose(answers[0]), purpose(-answers[1]); {
	case least == failing:
		return false, g.hearComplaints(own)
	case least != most:
		return false, errors.New("the ranks are out of step; each must run the same Staghorn, with the same config and callbacks")
	}
	return answers[2] == 1, nil
}

// hearComplaints returns the first failure, or else the interruption.
func (g *Group) hearComplaints(own complaint) error {
	all, err := exchange(g.Size(), own)
	if err != nil {
		return err
	}
	for rank, c := range all {
		if c.Message != "" && !c.Interrupted {
			return fmt.Errorf("rank %d, on %s: %s", rank, g.members[rank].Host, c.Message)
		}
	}
	return ErrInterrupted
}

// Settle ends a piece of joint work, whose result on this rank was err. It returns err or, where that
// is nil, the failure of another rank: so all ranks fail, or none. They can then begin other work.
func (g *Group) Settle(err error) error {
	if g == nil {
		return err
	}
	if err == nil {
		_, err = g.meet(settling, false)
	} else if g.failure == nil {
		interrupted := errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
		_, _ = g.callRoll(failing, false, complaint{err.Error(), interrupted}) // it returns a failure, and this rank has its own
	}
	g.failure = nil
	return err
}

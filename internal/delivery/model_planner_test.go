package delivery_test

import (
	"slices"

	"timeoutbudget.dev/timeoutbudget/internal/chain"
	"timeoutbudget.dev/timeoutbudget/internal/rollout"
)

// planner hands the model's state straight to rollout.Plan, which is quick enough for very many histories.
type planner struct {
	*world
	blind blindSpot
}

func newPlanner(w *world, blind blindSpot) operator { return &planner{world: w, blind: blind} }

func (p *planner) setEnv(workload *workload, variable int, value chain.Millis) {
	next := workload.template
	next[variable] = value
	p.setTemplate(workload, next)
}

// view is one workload as one reconcile sees it.
type view struct {
	*workload
	holder rollout.Holder
	change rollout.Change
	next   values
}

func (p *planner) reconcile(b *budget, writes int) (pending bool) {
	views := make([]view, len(p.workloads))
	for i, workload := range p.workloads {
		views[i] = p.newView(b, workload)
		if view := &views[i]; view.next != workload.template {
			view.holder.Change, pending = &view.change, true
		}
	}
	for listed := pending; listed; {
		listed = false
		actions := rollout.Plan(p.facts(b, views))
		for _, action := range actions {
			for _, holder := range action.Holders {
				if action.Verb == rollout.ListPods {
					holder.Pods, listed = rollout.Listed, true
				}
			}
		}
		if !listed {
			p.carryOut(b, views, actions, writes)
		}
	}
	return pending
}

func (p *planner) newView(b *budget, workload *workload) view {
	v := view{workload: workload, next: workload.template}
	for variable, wanted := range b.wants(workload) {
		if wanted == 0 || workload.overridden[variable] {
			continue
		}
		v.next[variable] = wanted
		v.change.Blocked = v.change.Blocked || p.isWantedOtherwise(workload, variable, wanted)
		if now := workload.template[variable]; variable >= attemptsOf(0) && now > 0 {
			v.change.AddsRetries = v.change.AddsRetries || wanted > now
			v.holder.DropsRetries = v.holder.DropsRetries || wanted < now
		}
	}
	v.change.Blocked = v.change.Blocked || workload.refuses
	v.holder.Pods, v.holder.Rolling = rollout.Unlisted, !workload.progress.Uniform()
	if !workload.progress.Observed {
		v.holder.Pods = rollout.Unaccounted
	}
	return v
}

func (p *planner) isWantedOtherwise(workload *workload, variable int, value chain.Millis) bool {
	return slices.ContainsFunc(p.budgets, func(b *budget) bool {
		wanted := b.wants(workload)[variable]
		return wanted != 0 && wanted != value
	})
}

func (p *planner) facts(own *budget, views []view) (facts rollout.Facts) {
	for i := range views {
		if holder := &views[i].holder; own.writes(views[i].service) {
			if facts.Workloads = append(facts.Workloads, holder); holder.Change != nil {
				facts.Changes = append(facts.Changes, holder.Change)
			}
		}
	}
	for _, b := range p.budgets {
		if b != own && p.blind == otherBudgets {
			continue
		}
		for i, callee := range b.path[1:] {
			facts.Calls = append(facts.Calls, rollout.Call{
				Timeouts:  p.limits(own, b, views, b.path[i], timeoutOf(callee)),
				Deadlines: p.limits(own, b, views, callee, deadline),
			})
		}
	}
	return facts
}

func (p *planner) limits(own, b *budget, views []view, service, variable int) (limits []rollout.Limit) {
	if p.blind == unwrittenWorkloads && !own.writes(service) {
		return nil
	}
	if b.misspelt == service {
		limits = append(limits, rollout.Limit{Holder: &rollout.Holder{}, Now: rollout.Unset, Next: rollout.Unset, Hidden: true})
	}
	for i := range views {
		v := &views[i]
		if v.service != service || b.misspelt == service && !p.hasServices {
			continue
		}
		limit := rollout.Limit{Holder: &v.holder, Now: orUnlimited(v.template[variable]), Next: orUnlimited(v.next[variable])}
		limit.Coming = limit.Next == limit.Now && !v.overridden[variable] && p.isWantedOtherwise(v.workload, variable, v.template[variable])
		limit.Awaited = variable == deadline && limit.Now == rollout.Unset && (limit.Next != rollout.Unset || limit.Coming) && v.progress.Ready > 0
		for _, pod := range v.pods {
			if v.holder.Pods == rollout.Listed && pod.values[variable] != 0 && (pod.ready || p.blind != unreadyPods) {
				limit.Running = append(limit.Running, pod.values[variable])
			}
		}
		limits = append(limits, limit)
	}
	return limits
}

func (p *planner) carryOut(b *budget, views []view, actions []rollout.Action, writes int) {
	for i, action := range actions {
		if action.Wait != nil {
			p.counts.holds++
		}
		if action.Verb == rollout.Write && i < writes {
			for j := range views {
				if v := &views[j]; &v.change == action.Change {
					p.setTemplate(v.workload, v.next)
					p.restart(b, v.workload)
					p.check(false)
				}
			}
		}
	}
}

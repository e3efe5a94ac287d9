package cluster

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"timeoutbudget.dev/timeoutbudget/api/v1alpha1"
)

// Budgets lists the budgets of a namespace, or of all. A cluster without the CRD has none.
func (m *Mirror) Budgets(ctx context.Context, namespace string) ([]*v1alpha1.TimeoutBudget, error) {
	budgets, err := retry(ctx, commandAttempts, func(ctx context.Context) (budgets []*v1alpha1.TimeoutBudget, err error) {
		err = eachPage(func(token string) (string, error) {
			ctx, cancel := context.WithTimeout(ctx, requestTimeout)
			defer cancel()
			var page v1alpha1.TimeoutBudgetList
			if err := m.Client.List(ctx, &page, client.InNamespace(namespace), client.Limit(pageSize), client.Continue(token)); err != nil {
				return "", err
			}
			for i := range page.Items {
				page.Items[i].ManagedFields, page.Items[i].Status = nil, v1alpha1.Status{}
				budgets = append(budgets, &page.Items[i])
			}
			return page.Continue, nil
		})
		return budgets, err
	})
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot list budgets: %w", err)
	}
	return budgets, nil
}

#include "runtime/plan/order.h"

bool sdc_order_add(struct sdc_order *order, size_t library)
{
	struct sdc_need need;

	if (order->states[library] != SDC_WAITING)
		return order->states[library] == SDC_PLACED;
	order->states[library] = SDC_VISITING;
	for (size_t i = 0; order->get_need(order->context, library, i, &need); i++) {
		if (need.library == SDC_NO_LIBRARY || need.library == library ||
			sdc_order_add(order, need.library) || need.optional)
			continue;
		order->states[library] = SDC_WAITING;
		order->user = library;
		order->needed = need.library;
		return false;
	}
	order->states[library] = SDC_PLACED;
	order->place(order->context, library);
	return true;
}

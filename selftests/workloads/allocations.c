// SPDX-License-Identifier: MIT
/* Spends its time in functions with several names: malloc, free and memcpy. */
#include <stdlib.h>
#include <string.h>

#define ROUNDS 1000000

int main(void)
{
	static const char model[256];

	for (size_t i = 0; i < ROUNDS; i++) {
		/* Neither the size nor the copy may be optimised away. */
		const volatile size_t size = 1 + i % sizeof(model);
		char *volatile copy = malloc(size);

		if (!copy)
			return EXIT_FAILURE;
		memcpy(copy, model, size);
		free(copy);
	}
	return EXIT_SUCCESS;
}

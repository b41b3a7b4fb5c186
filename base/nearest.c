#include "base/nearest.h"

#include <ctype.h>

/* Longer words get no suggestion. */
#define MAX_LENGTH 127
#define MIN_PART_LENGTH 4

static int folded(char letter)
{
	return letter == '_' ? '-' : tolower((unsigned char)letter);
}

/* The insertions, deletions, replacements and swaps of neighbours that turn @p a into @p b. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	size_t rows[3][MAX_LENGTH + 1] = { 0 };
	for (size_t i = 0; i <= a_length; i++) {
		size_t *row = rows[i % 3];
		const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
		for (size_t j = 0; j <= b_length; j++) {
			if (!i || !j) {
				row[j] = i + j;
				continue;
			}
			row[j] = min_u64(min_u64(above[j], row[j - 1]) + 1,
					 above[j - 1] + (folded(a[i - 1]) != folded(b[j - 1])));
			if (i > 1 && j > 1 && folded(a[i - 1]) == folded(b[j - 2]) &&
			    folded(a[i - 2]) == folded(b[j - 1]))
				row[j] = min_u64(row[j], two_above[j - 2] + 1);
		}
	}
	return rows[a_length % 3][b_length];
}

/* A start that all names share, such as "--", says nothing about which one is meant. */
static size_t shared_prefix(const char *word, const char *const *candidates, size_t count)
{
	size_t length = count > 1 ? strlen(word) : 0;
	for (size_t i = 0; i < count; i++) {
		size_t same = 0;
		while (same < length && word[same] == candidates[i][same])
			same++;
		length = same;
	}
	return length;
}

const char *nearest_name(const char *word, const char *const *candidates, size_t count)
{
	size_t prefix = shared_prefix(word, candidates, count);
	word += prefix;
	size_t length = strlen(word);
	if (length > MAX_LENGTH)
		return NULL;
	const char *slip = NULL, *whole = NULL;
	size_t least_distance = min_u64(max_u64(length / 3, 1), 3) + 1;
	for (size_t i = 0; i < count; i++) {
		const char *name = candidates[i] + prefix;
		if (!strcmp(name, word))
			return candidates[i];
		if (strlen(name) > MAX_LENGTH)
			continue;
		size_t distance = edit_distance(word, length, name, strlen(name));
		if (distance < least_distance) {
			least_distance = distance;
			slip = candidates[i];
		}
		if (!whole && length >= MIN_PART_LENGTH && strcasestr(name, word))
			whole = candidates[i];
	}
	return slip && (least_distance <= 1 || !whole) ? slip : whole;
}

const char *nearest_keyword(const char *word, const struct keyword *keywords)
{
	AUTO_ARRAY ARRAY(const char *) names = { 0 };
	for (; keywords->name; keywords++)
		array_append(&names, keywords->name);
	return nearest_name(word, names.items, names.count);
}

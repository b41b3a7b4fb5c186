// Burns CPU in a member of a class template.
#include "work.h"

namespace physics
{
template <typename Real> struct Solver {
	OWN_FRAME void step(int ms)
	{
		BURN_MS(ms);
	}
};
} // namespace physics

int main()
{
	physics::Solver<double>().step(300);
}

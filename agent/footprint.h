#pragma once

namespace ballast::agent {

// Lets go of what only loading and start-up needed: free heap, and the pages of libraries that were read along the
// way, most of them symbol tables. A page that is needed again comes back by itself. Call it before threads multiply.
void ShedStartUpMemory();

}  // namespace ballast::agent

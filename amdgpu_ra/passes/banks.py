"""amdgpu-regbanks-reassign: moves ranges so that an instruction's inputs are in different banks.

LLVM 12 ran this on gfx10, between greedy and the rewriter. It was dropped because it was slow and
no program was seen to gain, so here it runs only when asked for.
"""

from heapq import heappop, heappush
from itertools import combinations, count

from amdgpu_ra.analysis.slots import Entry
from amdgpu_ra.ir.instruction import Instruction, Register, VirtReg
from amdgpu_ra.passes.banks_events import (
    BankChanged,
    BankSearched,
    BanksPriced,
    Candidate,
    StallFound,
    StallsCounted,
    Weight,
)
from amdgpu_ra.passes.banks_stalls import (
    Locate,
    Place,
    Read,
    locator,
    place_of,
    reads_of,
    stalls_of,
)
from amdgpu_ra.passes.nsa import is_contiguous
from amdgpu_ra.passes.nsa_shrink import addresses
from amdgpu_ra.passes.reassigning import Barred, Pin, obstacle_to, pin_of, placed, vgpr_ceiling
from amdgpu_ra.regalloc.allocation import Allocation
from amdgpu_ra.regalloc.events import Blocker
from amdgpu_ra.target.registers import PhysReg
from amdgpu_ra.trace import PassStarted

_ELSEWHERE = 1024
"""A dword that is in bank 0 and in no real register."""


def reassign_banks(allocation: Allocation) -> None:
    if allocation.editor.fn.gpu.generation == 10:
        allocation.emit(PassStarted("amdgpu-regbanks-reassign"))
        BankPass(allocation).run()


class BankPass:
    def __init__(self, allocation: Allocation) -> None:
        self.allocation, self.editor = allocation, allocation.editor
        self.locate = locator(allocation.register_map)
        self.ceiling = vgpr_ceiling(allocation)
        self._queue: list[tuple[int, int, Candidate]] = []
        self._arrivals = count()
        self._oldest_valid: dict[int, int] = {}
        """By instruction id. Candidates that arrived earlier date from before a move."""
        self._pins: dict[Register, Pin | None] = {}
        self._prices: dict[Register, dict[int | None, int]] = {}

    def run(self) -> None:
        """Each move lowers the total, which is why this ends."""
        before = after = sum(self.examine(each) for each in self.editor.slots if each.instruction)
        while self._queue:
            _, arrival, candidate = heappop(self._queue)
            if -arrival < self._oldest_valid[candidate.instruction.id]:
                continue
            if saved := self.try_to_move(candidate):
                after -= saved
                for entry in self.editor.readers[candidate.reg]:
                    self.examine(entry)
        self.allocation.emit(StallsCounted(before, after))

    # Finding candidates

    def examine(self, entry: Entry) -> int:
        """Queue the candidates of an instruction in place of any it had. Gives its stalls."""
        total = 0
        for instruction in entry.code.parts:
            self._oldest_valid[instruction.id] = next(self._arrivals)
            reads = reads_of(instruction, self.locate)
            if stalls := stalls_of(reads):
                total += stalls
                self.allocation.emit(found := self._conflicts(entry, instruction, reads, stalls))
                for each in found.candidates:  # Of equal weights, the latest goes first.
                    heappush(self._queue, (-each.weight.total, -next(self._arrivals), each))
        return total

    def _conflicts(
        self, entry: Entry, instruction: Instruction, reads: list[Read], stalls: int
    ) -> StallFound:
        candidates, pinned = [], {}
        depth = self.editor.cfg.loop_depth(entry.block)
        recent = self._preceding(entry, instruction, stalls)
        for pair in combinations(reads, 2):
            if not pair[0].meets(pair[1]):
                continue
            written = sum(any(each.writes(side.operand.reg) for each in recent) for side in pair)
            for mine, other in (pair, pair[::-1]):
                reg = mine.operand.reg
                if pin := self.pin(reg):
                    pinned[reg] = pin
                elif isinstance(reg, VirtReg) and (free := self.free_banks(reg, mine, reads)):
                    weight = Weight(depth, written, len(mine.banks) < len(other.banks))
                    candidates.append(Candidate(instruction, reg, other.operand.reg, free, weight))
        return StallFound(instruction, tuple(reads), stalls, tuple(candidates), pinned)

    def _preceding(self, entry: Entry, instruction: Instruction, number: int) -> list[Instruction]:
        """Those that really write something, of the `number` instructions just above."""
        parts = entry.code.parts
        above = list(parts[: parts.index(instruction)])
        while len(above) < number and (entry := self.editor.slots.preceding(entry)).instruction:
            above[:0] = entry.code.parts
        return [each for each in above[-number:] if each.opcode.name != "IMPLICIT_DEF"]

    def free_banks(self, reg: VirtReg, mine: Read, reads: list[Read]) -> tuple[int, ...]:
        place = self._place(reg)
        banks, step = place.banking.banks, 1
        if place.banking.file == "sgpr" and reg.width > 2:
            step = 2  # Such a tuple starts at a multiple of 4.
        taken = {bank for each in reads if each.file == mine.file for bank in each.banks}
        taken -= mine.banks

        def is_free(bank: int) -> bool:
            moved = {(each + bank - place.bank) % banks for each in mine.banks}
            return moved != mine.banks and not moved & taken

        return tuple(filter(is_free, range(0, banks, step)))

    def pin(self, reg: Register) -> Pin | None:
        if reg not in self._pins:
            self._pins[reg] = pin_of(self.allocation, reg) or self._own_pin(reg)
        return self._pins[reg]

    def _own_pin(self, reg: Register) -> Pin | None:
        """The last two rules are not LLVM's. They keep a move from making the code longer."""
        allocation, register = self.allocation, self.allocation.register_of(reg)
        if register is None or register.file not in ("vgpr", "sgpr"):
            return Pin.SPECIAL
        if register.units == 1:
            return Pin.HALF
        for entry in self.editor.references(reg):
            for pair in filter(None, (part.copy_operands() for part in entry.code.parts)):
                if placed(allocation, pair[0]) is placed(allocation, pair[1]):
                    return Pin.COPY_PARTNER
            is_address = any(each.reg is reg for each in addresses(entry.code))
            if is_address and is_contiguous(allocation, entry.code):
                return Pin.IN_SEQUENCE
        return None

    # Moving

    def try_to_move(self, candidate: Candidate) -> int:
        """Gives the stalls saved."""
        allocation, reg = self.allocation, candidate.reg
        if self.pin(reg):  # A move for another range has put a copy or a run in place.
            return 0
        old, stalls = allocation.register_map[reg], self.price(reg)
        prices = {bank: self.price(reg, bank) for bank in candidate.free_banks}
        allocation.emit(BanksPriced(candidate, old, stalls, prices))
        better = [bank for bank in prices if prices[bank] < stalls]
        if not better:
            return 0
        allocation.unassign(reg)
        for bank in sorted(better, key=lambda bank: (prices[bank], -bank)):
            if new := self.search(reg, old.file, bank):
                allocation.assign(reg, new)
                self._forget_neighbours(reg)
                allocation.emit(BankChanged(reg, old, new, stalls, self.price(reg)))
                return stalls - self.price(reg)
        allocation.assign(reg, old)
        return 0

    def price(self, reg: VirtReg, bank: int | None = None) -> int:
        """The stalls of all that read `reg`: where it is, or if it started in `bank`."""
        prices = self._prices.setdefault(reg, {})
        if bank not in prices:
            locate = self.locate if bank is None else self._supposing(reg, bank)
            parts = (part for entry in self.editor.readers[reg] for part in entry.code.parts)
            prices[bank] = sum(stalls_of(reads_of(part, locate)) for part in parts)
        return prices[bank]

    def search(self, reg: VirtReg, file: str, bank: int) -> PhysReg | None:
        obstacles: dict[PhysReg, Barred | Blocker] = {}
        ceiling = self.ceiling if file == "vgpr" else self.editor.fn.budget.sgprs
        found = None
        for register in self.allocation.classes[reg].members:
            place = place_of(register)
            fits = register.file == file and register.index + register.width <= ceiling
            if not fits or place is None or place.bank != bank:
                continue
            if (obstacle := obstacle_to(self.allocation, reg, register)) is None:
                found = register
                break
            obstacles[register] = obstacle
            if obstacle is Barred.CALLEE_SAVED:
                break
        self.allocation.emit(BankSearched(reg, bank, obstacles, found))
        return found

    def _place(self, reg: VirtReg) -> Place:
        place = self.locate(reg)
        assert place, f"{reg} is in no bank"
        return place

    def _supposing(self, reg: VirtReg, bank: int) -> Locate:
        banking = self._place(reg).banking
        supposed = Place(banking, _ELSEWHERE + bank * banking.dwords_per_read)
        return lambda each: supposed if each is reg else self.locate(each)

    def _forget_neighbours(self, reg: VirtReg) -> None:
        for entry in self.editor.references(reg):
            for operand in entry.code.regs:
                self._prices.pop(operand.reg, None)
                self._pins.pop(operand.reg, None)

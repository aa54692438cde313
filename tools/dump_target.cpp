// Prints what LLVM knows about AMDGPU's registers, classes and opcodes, one fact a line.
// tools/generate_tables.py builds this, runs it and packs the output into amdgpu_ra/target/.
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetRegisterInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
using namespace llvm;

int main() {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTarget();
  LLVMInitializeAMDGPUTargetMC();
  std::string error;
  Triple triple("amdgcn-amd-amdhsa");
  LLVMContext context;
  Module module("m", context);
  auto *machine = TargetRegistry::lookupTarget(triple, error)
                      ->createTargetMachine(triple, "", "", {}, std::nullopt);

  // An operand's class depends on the GPU in one of these ways: see Gpu.class_mode.
  std::vector<const TargetSubtargetInfo *> modes;
  for (const char *cpu : {"gfx906", "gfx908", "gfx90a", "gfx1030"}) {
    auto *fn = Function::Create(FunctionType::get(Type::getVoidTy(context), false),
                                Function::ExternalLinkage, cpu, module);
    fn->addFnAttr("target-cpu", cpu);
    modes.push_back(machine->getSubtargetImpl(*fn));
  }
  auto &regs = *modes[0]->getRegisterInfo();
  auto &instrs = *modes[0]->getInstrInfo();
  auto &out = outs();
  auto name = [&](MCRegister reg) { return StringRef(regs.getName(reg)).lower(); };
  auto className = [&](const TargetRegisterClass *c) {
    return c ? StringRef(regs.getRegClassName(c)).lower() : "-";
  };

  for (unsigned reg = 1; reg < regs.getNumRegs(); ++reg)
    out << "register\t" << name(reg) << "\n";
  for (unsigned sub = 1; sub < regs.getNumSubRegIndices(); ++sub)
    out << "subreg\t" << regs.getSubRegIndexName(sub) << "\t"
        << regs.getSubRegIndexLaneMask(sub).getAsInteger() << "\n";
  for (auto [mask, maskName] : zip(regs.getRegMasks(), regs.getRegMaskNames())) {
    out << "mask\t" << StringRef(maskName).lower() << "\t";
    for (unsigned reg = 1; reg < regs.getNumRegs(); ++reg)
      if (mask[reg / 32] >> reg % 32 & 1 && regs.subregs(reg).empty())
        out << reg << " ";
    out << "\n";
  }
  for (auto *c : regs.regclasses()) {
    out << "class\t" << className(c) << "\t" << regs.getRegSizeInBits(*c).getFixedValue() << "\t"
        << unsigned(c->TSFlags) << "\t" << c->isAllocatable() << "\t"
        << unsigned(c->AllocationPriority) << "\t" << c->GlobalPriority << "\t"
        << unsigned(c->getCopyCost()) << "\t" << c->HasDisjunctSubRegs << "\t";
    for (MCPhysReg reg : *c)
      out << reg << " ";
    out << "\t";
    for (auto *sub : regs.regclasses())
      if (c->hasSubClassEq(sub))
        out << sub->getID() << " ";
    out << "\n";
  }
  for (unsigned opcode = 0; opcode < instrs.getNumOpcodes(); ++opcode) {
    const MCInstrDesc &desc = instrs.get(opcode);
    out << "opcode\t" << instrs.getName(opcode) << "\t" << desc.getNumDefs() << "\t"
        << desc.getFlags() << "\t" << desc.TSFlags << "\t" << desc.getSize() << "\t";
    for (unsigned i = 0; i < desc.getNumOperands(); ++i) {
      for (auto *mode : modes) {
        auto *info = mode->getInstrInfo();
        out << className(info->getRegClass(info->get(opcode), i)) << ",";
      }
      out << desc.getOperandConstraint(i, MCOI::TIED_TO) << ","
          << (desc.getOperandConstraint(i, MCOI::EARLY_CLOBBER) != -1) << " ";
    }
    for (auto list : {desc.implicit_defs(), desc.implicit_uses()}) {
      out << "\t";
      for (MCPhysReg reg : list)
        out << name(reg) << " ";
    }
    out << "\n";
  }
}
